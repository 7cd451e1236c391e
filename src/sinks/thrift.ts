import { defineSink } from '../component/sink.ts';
import { noKerberosSetting, sinkSettings, thriftProtocolSetting } from '../protocols/rpc/settings.ts';

export default defineSink({
  type: 'thrift',
  aliases: ['org.apache.flume.sink.ThriftSink'],
  summary: 'Sends events to the thrift source of a Millrace or Flume agent.',
  settings: { ...sinkSettings, protocol: thriftProtocolSetting, kerberos: noKerberosSetting },
  async create(settings, context) {
    const { createRpcSink } = await import('../protocols/rpc/sink.ts');
    const { ThriftCaller } = await import('../protocols/rpc/thrift-caller.ts');
    return createRpcSink({ ...settings, newCaller: () => new ThriftCaller(settings.protocol) }, context);
  },
});
