// SHA-256 and its HMAC. Browsers withhold `crypto.subtle` from plain-HTTP pages, and a broker is often one.

import { bytesOf } from "./encoding.js";

const BLOCK_BYTES = 64;

/** @type {number[]} */
const PRIMES = [];
for (let n = 2; PRIMES.length < 64; n++) {
  if (PRIMES.every((prime) => n % prime !== 0)) PRIMES.push(n);
}

// FIPS 180-4 defines its constants as the first 32 bits of the fractions of these roots.
const fractionBits = (/** @type {number} */ root) => (root % 1) * 2 ** 32;
const INITIAL = Int32Array.from(PRIMES.slice(0, 8), (prime) => fractionBits(Math.sqrt(prime)));
const ROUNDS = Int32Array.from(PRIMES, (prime) => fractionBits(Math.cbrt(prime)));

/** @param {number} word @param {number} bits */
const rotate = (word, bits) => (word >>> bits) | (word << (32 - bits));

/** @param {Uint8Array} bytes */
function padded(bytes) {
  const blocks = new Uint8Array(Math.ceil((bytes.length + 9) / BLOCK_BYTES) * BLOCK_BYTES);
  blocks.set(bytes);
  blocks[bytes.length] = 0x80;
  const view = new DataView(blocks.buffer);
  view.setBigUint64(blocks.length - 8, BigInt(bytes.length) * 8n);
  return view;
}

/** @param {Int32Array} state @param {Int32Array} words One block in the first 16, and room for 48 more. */
function compress(state, words) {
  for (let i = 16; i < 64; i++) {
    const far = words[i - 15];
    const near = words[i - 2];
    const mixed =
      (rotate(far, 7) ^ rotate(far, 18) ^ (far >>> 3)) + (rotate(near, 17) ^ rotate(near, 19) ^ (near >>> 10));
    words[i] = words[i - 16] + words[i - 7] + mixed;
  }
  let [a, b, c, d, e, f, g, h] = state;
  for (let i = 0; i < 64; i++) {
    const first = h + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) + ((e & f) ^ (~e & g)) + ROUNDS[i] + words[i];
    const second = (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
    [a, b, c, d, e, f, g, h] = [(first + second) | 0, a, b, c, (d + first) | 0, e, f, g];
  }
  for (const [i, word] of [a, b, c, d, e, f, g, h].entries()) state[i] += word;
}

/** @param {Uint8Array | string} data */
export function sha256(data) {
  const blocks = padded(bytesOf(data));
  const state = INITIAL.slice();
  const words = new Int32Array(64);
  for (let start = 0; start < blocks.byteLength; start += BLOCK_BYTES) {
    for (let i = 0; i < 16; i++) words[i] = blocks.getInt32(start + 4 * i);
    compress(state, words);
  }
  return Uint8Array.from({ length: 32 }, (_, i) => state[i >> 2] >>> (24 - 8 * (i % 4)));
}

/** @param {Uint8Array | string} key @param {string} text */
export function hmac(key, text) {
  const given = bytesOf(key);
  const block = new Uint8Array(BLOCK_BYTES);
  block.set(given.length > BLOCK_BYTES ? sha256(given) : given);
  /** @param {number} pad @param {Uint8Array} rest */
  const hashAfterKey = (pad, rest) => sha256(Uint8Array.of(...block.map((byte) => byte ^ pad), ...rest));
  return hashAfterKey(0x5c, hashAfterKey(0x36, bytesOf(text)));
}
