import type { MeterReading, Timings } from '../observe/meter.ts';
import type { Agent } from './agent.ts';
import type { Role } from './plan.ts';

/** What an agent has done since it started. */
export interface Report {
  readonly cpuSeconds: number;
  readonly peakMemoryMiB: number;
  readonly components: (MeterReading & { readonly role: Role; readonly name: string; readonly timings: Timings })[];
}

export function reportOf(agent: Agent): Report {
  const { userCPUTime, systemCPUTime, maxRSS } = process.resourceUsage();
  return {
    cpuSeconds: (userCPUTime + systemCPUTime) / 1e6,
    peakMemoryMiB: maxRSS / 1024,
    components: agent.components.map(({ role, node, meter }) => ({
      role,
      name: node.name,
      ...meter.read(),
      timings: meter.readTimings(),
    })),
  };
}
