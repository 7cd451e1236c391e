import { defineSource } from '../component/source.ts';
import { setting } from '../config/settings.ts';
import { connectionLimitsSetting } from '../protocols/listener.ts';
import { SyslogDecoder } from '../protocols/syslog/decoder.ts';
import { serveSyslogTcp } from '../protocols/syslog/server.ts';
import { eventSizeSetting, syslogSetting } from '../protocols/syslog/settings.ts';
import { serverTlsSetting } from '../protocols/tls/settings.ts';

export default defineSource({
  type: 'syslogtcp',
  aliases: ['org.apache.flume.source.SyslogTcpSource'],
  summary: 'Takes syslog messages (RFC 3164 and 5424) on a TCP port, framed by line feeds or by lengths.',
  settings: {
    port: setting.port('port', { doc: 'The port.' }),
    syslog: syslogSetting,
    maxBytes: eventSizeSetting,
    limits: connectionLimitsSetting,
    tls: serverTlsSetting,
  },
  create(settings, context) {
    const decoder = new SyslogDecoder({ dialect: 'single', keepFields: settings.syslog.keepFields });
    return serveSyslogTcp({ ...settings, decoders: new Map([[settings.port, decoder]]) }, context);
  },
});
