// What gRPC adds to HTTP/2 for a call with one message each way: the frame around it, and a status in the trailers.

export const GRPC_TYPE = 'application/grpc';
const FRAME_PREFIX_BYTES = 5;

/** In the order of their numbers. */
export const GRPC_STATUSES = [
  'OK',
  'CANCELLED',
  'UNKNOWN',
  'INVALID_ARGUMENT',
  'DEADLINE_EXCEEDED',
  'NOT_FOUND',
  'ALREADY_EXISTS',
  'PERMISSION_DENIED',
  'RESOURCE_EXHAUSTED',
  'FAILED_PRECONDITION',
  'ABORTED',
  'OUT_OF_RANGE',
  'UNIMPLEMENTED',
  'INTERNAL',
  'UNAVAILABLE',
  'DATA_LOSS',
  'UNAUTHENTICATED',
] as const;

export type GrpcStatus = (typeof GRPC_STATUSES)[number];

const MAX_MESSAGE_CHARACTERS = 500;

export const isGrpcType = (contentType = ''): boolean => /^application\/grpc(\+proto)?\s*(;|$)/i.test(contentType);

export function framePrefix(messageBytes: number, isCompressed: boolean): Buffer {
  const prefix = Buffer.alloc(FRAME_PREFIX_BYTES, Number(isCompressed));
  prefix.writeUInt32BE(messageBytes, 1);
  return prefix;
}

/** Undefined unless `body` is exactly one frame. */
export function unframed(body: Buffer): { message: Buffer; isCompressed: boolean } | undefined {
  const messageBytes = body.length - FRAME_PREFIX_BYTES;
  if (messageBytes < 0 || body[0] > 1 || body.readUInt32BE(1) !== messageBytes) return undefined;
  return { message: body.subarray(FRAME_PREFIX_BYTES), isCompressed: body[0] === 1 };
}

export function statusTrailers(status: GrpcStatus, message?: string): Record<string, string> {
  // The way through a Buffer replaces half a surrogate pair, which encodeURI would refuse.
  const text = message && encodeURI(Buffer.from(message.slice(0, MAX_MESSAGE_CHARACTERS)).toString());
  return { 'grpc-status': String(GRPC_STATUSES.indexOf(status)), ...(text && { 'grpc-message': text }) };
}
