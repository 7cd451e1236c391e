import avro from 'avsc';

/** Datums are decoded only to find their ends, so a long beyond 2^53 must not be an error. */
const anyLong = avro.types.LongType.__with({
  fromBuffer: () => 0,
  toBuffer: () => Buffer.alloc(8),
  fromJSON: Number,
  toJSON: Number,
  isValid: () => true,
  compare: () => 0,
});

/** A type that tells where a datum of the schema ends. The values that it decodes are of no use. */
export function datumType(schema: avro.Schema): avro.Type {
  return avro.Type.forSchema(schema, { registry: { long: anyLong }, wrapUnions: true });
}
