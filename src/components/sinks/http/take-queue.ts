// Each event is a take of its own, so that a failure or a stop repeats none that was delivered. The runner's work for
// a take costs less when it does many in a row, so takes wait here for their turn and are ended in groups.
import { Queue } from '../../../../native-free/collections/queue.ts';
import { HeldBackError } from '../../../contracts/interceptor.ts';
import type { SinkContext } from '../../../contracts/sink.ts';
import type { Take } from '../../../contracts/take.ts';

/** About as many as the runner gets through while a quick server answers. */
const GROUP_TAKES = 8;
/** How long a delivered take waits for the rest of its group. */
const GROUP_MS = 2;

interface Call {
  readonly take: Take;
  resolve(): void;
  reject(error: unknown): void;
}

/** Posts one take at a time, in order. If one fails, so do all behind it. */
export class TakeQueue {
  readonly #waiting = new Queue<Call>();
  #delivered: Call[] = [];
  #timer: NodeJS.Timeout | undefined;
  #isPosting = false;
  #hasSucceeded = false;

  constructor(
    private readonly post: (take: Take) => Promise<void>,
    private readonly context: Pick<SinkContext, 'hasPeers' | 'stopping'>,
  ) {}

  /** Events that another sink could post do not wait here, and none follow a take that has failed. */
  get depth(): number {
    return this.#hasSucceeded && !this.context.hasPeers ? GROUP_TAKES + 1 : 1;
  }

  deliver(take: Take): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ take, resolve, reject });
      if (!this.#isPosting) void this.#postAll();
    });
  }

  async #postAll(): Promise<void> {
    this.#isPosting = true;
    try {
      for (let call = this.#waiting.peek(); call; call = this.#waiting.peek()) {
        if (this.context.stopping.aborted) throw new HeldBackError('the sink has stopped');
        const posting = this.post(call.take);
        // The runner works while the server does.
        if (this.#delivered.length >= GROUP_TAKES) this.#endDelivered();
        else if (this.#delivered.length > 0) this.#timer ??= setTimeout(this.#endDelivered, GROUP_MS);
        await posting;
        this.#delivered.push(call);
        this.#waiting.shift();
        this.#hasSucceeded = true;
      }
      this.#endDelivered();
    } catch (error) {
      this.#hasSucceeded = false;
      this.#endDelivered();
      while (this.#waiting.length > 0) this.#waiting.shift()?.reject(error);
    }
    this.#isPosting = false;
  }

  readonly #endDelivered = (): void => {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    for (const { resolve } of this.#delivered) resolve();
    this.#delivered = [];
  };
}
