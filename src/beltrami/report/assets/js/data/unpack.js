// Reads what packing.py wrote.

const ARRAYS = {
  uint8: Uint8Array, uint16: Uint16Array, int32: Int32Array, float32: Float32Array, float64: Float64Array,
};

async function inflate(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  const stream = new DecompressionStream("deflate");
  const writer = stream.writable.getWriter();
  writer.write(bytes);
  writer.close();
  return new Uint8Array(await new Response(stream.readable).arrayBuffer());
}

/** Numbers of `width` bytes, from all their first bytes, then all their second bytes and so on. */
function interleaved(planes, width) {
  const n = planes.length / width;
  const joined = new Uint8Array(planes.length);
  for (let byte = 0; byte < width; byte++) {
    for (let i = 0; i < n; i++) joined[i * width + byte] = planes[byte * n + i];
  }
  return joined.buffer;
}

async function unpackOne({ type, bytes, steps }) {
  const planes = await inflate(bytes);
  if (type === "json") return JSON.parse(new TextDecoder().decode(planes));
  if (type === "uint8") return planes;
  const values = new ARRAYS[type](interleaved(planes, ARRAYS[type].BYTES_PER_ELEMENT));
  if (steps) for (let i = 1; i < values.length; i++) values[i] += values[i - 1];
  return values;
}

/** Replace, in place, every packed value inside `holder` by its array. */
export function unpack(holder) {
  const inner = Object.entries(holder).filter(([, value]) => value && typeof value === "object");
  return Promise.all(inner.map(async ([key, value]) => {
    if (value.bytes === undefined) await unpack(value);
    else holder[key] = await unpackOne(value);
  }));
}
