import { defineSink } from '../component/sink.ts';
import { compressionSettings, sinkSettings } from '../protocols/rpc/settings.ts';

export default defineSink({
  type: 'avro',
  aliases: ['org.apache.flume.sink.AvroSink'],
  summary: 'Sends events to the avro source of a Millrace or Flume agent.',
  settings: { ...sinkSettings, ...compressionSettings },
  async create(settings, context) {
    const { createRpcSink } = await import('../protocols/rpc/sink.ts');
    const { AvroCaller } = await import('../protocols/rpc/avro-caller.ts');
    return createRpcSink({ ...settings, newCaller: () => new AvroCaller() }, context);
  },
});
