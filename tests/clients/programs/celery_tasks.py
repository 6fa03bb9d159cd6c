"""A Celery application whose task fails twice before it succeeds. Run as a script, it sends five of them."""

import os

from celery import Celery

# The key comes from the usual AWS variables.
app = Celery("celery_tasks", broker=os.environ["AWS_ENDPOINT_URL_SQS"].replace("http://", "sqs://"))
app.conf.update(
    task_default_queue=os.environ["QUEUE_NAME"],
    task_acks_late=True,
    broker_transport_options={"region": os.environ["AWS_REGION"], "is_secure": False},
)


@app.task(bind=True, autoretry_for=[ConnectionError], max_retries=2, default_retry_delay=1)
def flaky(task, number):
    with open(os.environ["ATTEMPTS_FILE"], "a") as attempts:
        attempts.write(f"{number}:{task.request.retries}\n")
    if task.request.retries < 2:
        raise ConnectionError("try again")


if __name__ == "__main__":
    for number in range(5):
        flaky.delay(number)
