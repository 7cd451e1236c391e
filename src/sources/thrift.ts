import { defineSource } from '../component/source.ts';
import { listenerSettings, noKerberosSetting, thriftProtocolSetting } from '../protocols/rpc/settings.ts';

export default defineSource({
  type: 'thrift',
  aliases: ['org.apache.flume.source.ThriftSource'],
  summary: "Receives events from thrift sinks and from clients of Flume's Thrift service.",
  settings: { ...listenerSettings, protocol: thriftProtocolSetting, kerberos: noKerberosSetting },
  async create(settings, context) {
    const { THRIFT_PROTOCOLS } = await import('../protocols/rpc/thrift-event.ts');
    const { FLUME_METHODS, serveThrift } = await import('../protocols/rpc/thrift-service.ts');
    return serveThrift(settings, THRIFT_PROTOCOLS[settings.protocol], FLUME_METHODS, context);
  },
});
