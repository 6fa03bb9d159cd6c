"""An HTTPS server on a free loopback port, for standing in for another."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from certificates import Certificate


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        if answer := self.server.answer(self, body):
            status, text = answer[0], json.dumps(answer[1]).encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(text)))
            self.end_headers()
            self.wfile.write(text)

    do_POST = do_GET

    def log_message(self, *_):
        pass


class JsonServer(ThreadingHTTPServer):
    """`answer(request, body)` gives a status and a document, or None to hang up."""

    def __init__(self, certificate: Certificate, answer):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.socket = certificate.serving().wrap_socket(self.socket, server_side=True)
        self.answer, self.url = answer, f"https://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
