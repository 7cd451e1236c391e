import { parseInteger } from '../config/settings.ts';
import { explaining } from '../errors.ts';
import type { LogWriter } from '../observe/log-writer.ts';
import type { Agent } from '../runtime/supervisor/agent.ts';
import { Observer } from '../runtime/supervisor/observer.ts';

const HTTP_TYPES = ['http', 'org.apache.flume.instrumentation.http.httpmetricsserver'];

function portOf(text = '41414'): number {
  return explaining('-Dflume.monitoring.port', () => parseInteger(text.trim(), { min: 0, max: 65535 }));
}

/** Opens the local socket, and the monitoring port if one is asked for. */
export async function openObserver(agent: Agent, writer: LogWriter): Promise<Observer> {
  const observer = new Observer(agent, writer);
  const { properties } = agent.topology.launch;
  const type = properties['flume.monitoring.type'];
  if (type && HTTP_TYPES.includes(type.trim().toLowerCase())) {
    const { serveMonitoring } = await import('./monitoring-server.ts');
    const wanted = portOf(properties['flume.monitoring.port']);
    const [port, close] = await serveMonitoring(observer.sampler, wanted, properties['flume.monitoring.bind']);
    observer.onClose(close);
    observer.log.info(`Serving metrics on port ${port}.`);
  } else if (type) observer.log.warn(`-Dflume.monitoring.type=${type} is not supported and is ignored; there is http.`);
  await observer.listen();
  return observer;
}
