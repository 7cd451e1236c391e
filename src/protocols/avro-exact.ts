import avro from 'avsc';

/** avsc refuses a long beyond 2^53, and ids are often larger. */
const BIG_LONG = avro.types.LongType.__with({
  fromBuffer: (bytes: Buffer) => bytes.readBigInt64LE(),
  toBuffer(value: bigint) {
    const bytes = Buffer.allocUnsafe(8);
    bytes.writeBigInt64LE(value);
    return bytes;
  },
  fromJSON: BigInt,
  toJSON: Number,
  isValid: (value: unknown) => typeof value === 'bigint',
  compare: (first: bigint, second: bigint) => Math.sign(Number(first - second)),
});

/** A type whose longs are bigints, and whose union values name their branch, as in `{ long: 1n }`. */
export function exactType(schema: unknown): avro.Type {
  const isLong = (part: unknown): boolean => part === 'long' || (part as { type?: unknown } | null)?.type === 'long';
  return avro.Type.forSchema(schema as avro.Schema, {
    wrapUnions: true,
    typeHook: (part) => (isLong(part) ? BIG_LONG : undefined),
  });
}
