// Text as UTF-8 bytes, and bytes as hexadecimal text.

/** @param {Uint8Array | string} data */
export const bytesOf = (data) => (typeof data === "string" ? new TextEncoder().encode(data) : data);

/** @param {Iterable<number>} bytes */
export const hex = (bytes) => Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
