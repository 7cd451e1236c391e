import { defineSerializer } from '../../component/serializer.ts';
import { setting } from '../../config/settings.ts';
import { containerSettings } from '../../protocols/avro-container-settings.ts';

export default defineSerializer({
  type: 'avro_datum',
  aliases: ['org.apache.flume.sink.hdfs.AvroEventSerializer$Builder'],
  summary:
    'Writes bodies that are Avro datums to a container file. The schema is named by the header ' +
    '`flume.avro.schema.url`, or stands in `flume.avro.schema.literal`.',
  settings: {
    ...containerSettings,
    schemaUrl: setting.string('schemaURL', { optional: true, doc: 'The schema of events that have neither header.' }),
  },
  async create({ schemaUrl, ...options }, context) {
    const { DatumEncoder } = await import('./encoder.ts');
    const { SCHEMA_HEADERS, Schemas } = await import('../../io/avro-schemas.ts');
    const schemas = new Schemas(schemaUrl, context);
    return { splitBy: SCHEMA_HEADERS, startFile: () => new DatumEncoder(schemas, options, context) };
  },
});
