// The API that built-ins and plugins share.
export {
  type ChannelContext,
  type ChannelStore,
  type Commit,
  type DeliveredRange,
  defineChannel,
  type StoredPut,
} from './component/channel.ts';
export type { Context, DeadLetter } from './component/context.ts';
export {
  type Chunk,
  type Deserializer,
  defineDeserializer,
  type FileDecoder,
  type InputFile,
} from './component/deserializer.ts';
export { interceptEach, routeEach } from './component/each-event.ts';
export {
  BadRequestError,
  defineHandler,
  type Handler,
  type HandlerEvents,
  type HandlerRequest,
  parametersOf,
} from './component/handler.ts';
export { defineInterceptor, type Interceptor } from './component/interceptor.ts';
export { defineProcessor, type Processor, type ProcessorContext } from './component/processor.ts';
export { defineSelector, type Route, Routes, type Selector, type SelectorContext } from './component/selector.ts';
export { defineSerializer, type FileEncoder, type Serializer } from './component/serializer.ts';
export { defineSink, type Sink, type SinkContext } from './component/sink.ts';
export {
  ChannelFullError,
  defineSource,
  type Output,
  type Progress,
  type Source,
  type SourceContext,
  type SourceCursor,
} from './component/source.ts';
export { Take } from './component/take.ts';
export { type ConfigFilter, defineConfigFilter } from './config/config-filters.ts';
export type { Definition, Setting, Settings, Spec, Values } from './config/definition.ts';
export type { Scope } from './config/scope.ts';
export { setting } from './config/settings.ts';
export type { ChannelLimits, Topology } from './config/topology.ts';
export { Batch, type Event, type Headers } from './event/batch.ts';
export { BatchBuilder, batchOf, type EventInit } from './event/builder.ts';
export { type Column, NumberColumnBuilder, TextColumnBuilder } from './event/columns.ts';
export { cloneBatch, decodeBatch, encodeBatch } from './event/encoding.ts';
export type { Packable } from './event/pack.ts';
export type { Log } from './observe/log.ts';
export type { Counter, Meter } from './observe/meter.ts';
