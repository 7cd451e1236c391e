// What -Dflume.monitoring.type=http serves.
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import { messageOf, UserError } from '../errors.ts';
import { wildcardAddress } from '../net/ip-stack.ts';
import { flumeMetrics } from '../observe/flume-metrics.ts';
import { healthProblems } from '../observe/health.ts';
import { isTooEarly, measure } from '../observe/measures.ts';
import type { Profile } from '../observe/profile.ts';
import { prometheusText } from '../observe/prometheus.ts';
import { lastSeconds, type Sample } from '../observe/sample.ts';
import { findingsOf } from '../observe/verdict.ts';
import type { Sampler } from '../runtime/supervisor/sampler.ts';

const WINDOW_SECONDS = 5;
const LEAST_SECONDS = 2;
const JSON_TYPE = 'application/json;charset=utf-8';

interface Answer {
  readonly status?: number;
  readonly type: string;
  readonly body: string;
}

class Routes {
  /** Detailed samples of the last few seconds, kept only while somebody asks. */
  #recent: readonly Sample[] = [];

  constructor(private readonly sampler: Sampler) {}

  async answer({ method, url = '/', headers }: IncomingMessage): Promise<Answer> {
    if (method === 'TRACE' || method === 'OPTIONS') return { status: 403, type: 'text/plain', body: 'Forbidden\n' };
    const [path] = url.toLowerCase().split('?');
    // Prometheus asks for its format by name, so its default path works too.
    if (path === '/metrics' && !/openmetrics|version=0\.0\.4/.test(headers.accept ?? ''))
      return { type: JSON_TYPE, body: JSON.stringify(flumeMetrics(this.sampler.take())) };
    if (['/metrics', '/metrics/prometheus', '/prometheus'].includes(path)) return this.#prometheus();
    if (path === '/health' || path === '/healthz') return this.#health();
    if (path === '/profile') return { type: JSON_TYPE, body: JSON.stringify(await this.#profile()) };
    if (path !== '/')
      return {
        status: 404,
        type: 'text/plain',
        body: 'There are /, /metrics, /metrics/prometheus, /health and /profile.\n',
      };
    const { pageOf } = await import('../observe/views/page.ts');
    return { type: 'text/html;charset=utf-8', body: pageOf([await this.#profile()], { isLive: true }) };
  }

  #untilNow(): Sample[] {
    return [...this.sampler.history, this.sampler.take()];
  }

  #prometheus(): Answer {
    const samples = this.#untilNow();
    const measures = measure(lastSeconds(samples, WINDOW_SECONDS));
    const findings = isTooEarly(measures, LEAST_SECONDS) ? [] : findingsOf(measures);
    const isHealthy = healthProblems(samples).length === 0;
    const body = prometheusText(this.sampler.take(true), { measures, findings, isHealthy });
    return { type: 'text/plain; version=0.0.4; charset=utf-8', body };
  }

  #health(): Answer {
    const problems = healthProblems(this.#untilNow());
    const body = JSON.stringify({ status: problems.length > 0 ? 'failing' : 'ok', problems });
    return { status: problems.length > 0 ? 503 : 200, type: JSON_TYPE, body };
  }

  async #profile(): Promise<Profile> {
    const { profileOf } = await import('../observe/profile.ts');
    const sample = this.sampler.take(true);
    // An error may quote an event, and this port is open to others.
    const now = { ...sample, components: sample.components.map((each) => ({ ...each, lastError: undefined })) };
    const recent = this.#recent.filter(({ atMs }) => now.atMs - atMs < (WINDOW_SECONDS + 2) * 1000);
    if (now.atMs - (recent.at(-1)?.atMs ?? 0) > 500) this.#recent = [...recent, now];
    const history = [...this.sampler.history, now];
    // A first visit has no detailed sample to start from, so its percentiles cover the agent's whole run.
    const [start] = recent;
    const isSettled = start && now.atMs - start.atMs > (WINDOW_SECONDS - 1) * 1000;
    const window = isSettled
      ? [start, ...history.filter(({ atMs }) => atMs > start.atMs)]
      : lastSeconds(history, WINDOW_SECONDS);
    return profileOf(window, history, LEAST_SECONDS);
  }
}

/** Resolves to the port and a function that stops listening. */
export async function serveMonitoring(sampler: Sampler, port: number, bind?: string): Promise<[number, () => void]> {
  const routes = new Routes(sampler);
  const server = createServer(async (request, response) => {
    const failure = (error: unknown): Answer => ({ status: 500, type: 'text/plain', body: messageOf(error) });
    const { status = 200, type, body } = await routes.answer(request).catch(failure);
    response.writeHead(status, {
      'Content-Type': type,
      'Cache-Control': 'no-store',
      'X-Content-Type-Options': 'nosniff',
    });
    response.end(body);
  });
  await once(server.listen(port, bind ?? wildcardAddress()), 'listening').catch((error) => {
    throw new UserError(`-Dflume.monitoring.port=${port} cannot be used: ${messageOf(error)}`);
  });
  return [(server.address() as { port: number }).port, () => server.close()];
}
