// The server's side of a framed Thrift service whose methods take events and return a status.
import type { SourceContext } from '../../component/source.ts';
import type { EventCollector } from '../event-collector.ts';
import { type Connection, serveTcp, type TcpServer, type TcpServerOptions } from '../tcp-server.ts';
import {
  EXCEPTION,
  KIND,
  type Message,
  type ThriftProtocol,
  type ThriftReader,
  TYPE,
  writeException,
  writeUnknownMethod,
} from '../thrift/protocol.ts';
import { Intake, RpcConversation } from './conversation.ts';
import { type Frame, writeSized, written } from './frames.ts';
import { checkEventCount, type Request, type Service } from './protocol.ts';
import { ORDER_FIELD, readThriftEvent, writeOrderField } from './thrift-event.ts';

/** Its first argument is one struct or a list of them. It returns 0 if they are accepted, and 1 if not. */
export interface Method {
  readonly argument: typeof TYPE.struct | typeof TYPE.list;
  readEvent(reader: ThriftReader, events: EventCollector): void;
}

export const FLUME_METHODS: ReadonlyMap<string, Method> = new Map([
  ['append', { argument: TYPE.struct, readEvent: readThriftEvent }],
  ['appendBatch', { argument: TYPE.list, readEvent: readThriftEvent }],
]);

const NO_CALL: Message = { name: '', kind: KIND.call, serial: 0 };

export class ThriftService implements Service {
  readonly framing = 'thrift';
  readonly #protocol: ThriftProtocol;
  readonly #methods: ReadonlyMap<string, Method>;
  readonly #events: EventCollector;
  /** The call that is being read. */
  #call = NO_CALL;

  constructor(protocol: ThriftProtocol, methods: ReadonlyMap<string, Method>, events: EventCollector) {
    this.#protocol = protocol;
    this.#methods = methods;
    this.#events = events;
  }

  read({ bytes }: Frame): Request {
    const reader = this.#protocol.newReader(bytes);
    const call = reader.message();
    const method = this.#methods.get(call.name);
    if (!method)
      return { reply: () => written((out) => writeSized(out, () => writeUnknownMethod(this.#protocol, out, call))) };

    this.#call = call;
    let hasEvents = false;
    let asksForOrder = false;
    this.#events.from(bytes, bytes.length);
    reader.struct((id, type) => {
      asksForOrder ||= id === ORDER_FIELD;
      if (id !== 1 || type !== method.argument) return false;
      this.#readEvents(reader, method);
      hasEvents = true;
      return true;
    });
    if (!hasEvents) throw new RangeError(`${call.name} was called without its argument`);
    this.#call = NO_CALL;
    return {
      events: this.#events.builder.finish(),
      isSingle: method.argument === TYPE.struct,
      asksForOrder,
      reply: (isAccepted) => this.#reply(call, isAccepted, asksForOrder),
    };
  }

  error(_serial: number, text: string): Buffer {
    return written((out) =>
      writeSized(out, () => writeException(this.#protocol, out, this.#call, EXCEPTION.protocolError, text)),
    );
  }

  #readEvents(reader: ThriftReader, { argument, readEvent }: Method): void {
    const count = argument === TYPE.list ? reader.list() : 1;
    if (count > 0 && reader.type !== TYPE.struct) throw new RangeError('a list does not hold events');
    checkEventCount(this.#events.builder.count + count);
    for (let left = count; left > 0; left--) readEvent(reader, this.#events);
  }

  #reply(call: Message, isAccepted: boolean, grantsOrder: boolean): Buffer {
    const protocol = this.#protocol;
    return written((out) =>
      writeSized(out, () => {
        protocol.writeMessage(out, { ...call, kind: KIND.reply });
        protocol.writeField(out, TYPE.i32, 0, 0);
        protocol.writeI32(out, isAccepted ? 0 : 1);
        if (grantsOrder) writeOrderField(protocol, out, 0);
        out.byte(TYPE.stop);
      }),
    );
  }
}

export function serveThrift(
  settings: Pick<TcpServerOptions, 'bind' | 'limits' | 'tls'> & { port: number; maxRequestBytes: number },
  protocol: ThriftProtocol,
  methods: ReadonlyMap<string, Method>,
  context: SourceContext,
): Promise<TcpServer> {
  const intake = new Intake(context, settings.maxRequestBytes);
  const greet = (connection: Connection): RpcConversation =>
    new RpcConversation(new ThriftService(protocol, methods, intake.events), connection, intake);
  return serveTcp({ ...settings, ports: [settings.port], greet }, context);
}
