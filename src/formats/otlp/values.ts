// OTLP's typed values as text and a type's name, from which the same value can be made again.
import { deeper, type Fields, integerOf, isBase64, isDouble, isObject, writeFields } from './messages.ts';
import { ANY_VALUE, TAG } from './schema.ts';
import { MalformedError, type WireWriter } from './wire.ts';

/** `json` is an array or a map as plain JSON. `any` is OTLP's own JSON, for those that hold bytes, NaN or infinity. */
export type ValueType = 'string' | 'int' | 'double' | 'bool' | 'bytes' | 'json' | 'any' | 'empty';

/** By the numbers that the kernels give them. The last is for a record without a body, as opposed to an empty one. */
export const TYPE_NAMES: readonly string[] = [
  'string',
  'int',
  'double',
  'bool',
  'bytes',
  'json',
  'any',
  'empty',
  'none',
];

export interface AnyValue {
  readonly stringValue?: string;
  readonly boolValue?: boolean;
  readonly intValue?: string;
  readonly doubleValue?: number | string;
  readonly arrayValue?: { readonly values?: readonly AnyValue[] };
  readonly kvlistValue?: { readonly values?: readonly KeyValue[] };
  readonly bytesValue?: string;
}

export interface KeyValue {
  readonly key?: string;
  readonly value?: AnyValue;
}

function joined(open: string, items: readonly (string | undefined)[], close: string): string | undefined {
  return items.includes(undefined) ? undefined : open + items.join(',') + close;
}

function plainMember({ key = '', value }: KeyValue): string | undefined {
  const json = plainJson(value);
  return json && `${JSON.stringify(key)}:${json}`;
}

/** Undefined if plain JSON cannot hold the value. A double always has a point or an exponent, and an int never. */
function plainJson(value: AnyValue = {}): string | undefined {
  const { stringValue, doubleValue, arrayValue, kvlistValue } = value;
  if (stringValue !== undefined) return JSON.stringify(stringValue);
  if (kvlistValue) return joined('{', kvlistValue.values?.map(plainMember) ?? [], '}');
  if (arrayValue) return joined('[', arrayValue.values?.map((item) => plainJson(item)) ?? [], ']');
  if (value.bytesValue !== undefined || !Number.isFinite(Number(doubleValue ?? 0))) return undefined;
  if (doubleValue !== undefined) return String(doubleValue).replace(/^-?\d+$/, '$&.0');
  return String(value.intValue ?? value.boolValue ?? null);
}

export function textOfValue(value: AnyValue = {}): [type: ValueType, text: string] {
  if (value.stringValue !== undefined) return ['string', value.stringValue];
  if (value.intValue !== undefined) return ['int', value.intValue];
  if (value.doubleValue !== undefined) return ['double', String(value.doubleValue)];
  if (value.boolValue !== undefined) return ['bool', String(value.boolValue)];
  if (value.bytesValue !== undefined) return ['bytes', value.bytesValue];
  if (!value.arrayValue && !value.kvlistValue) return ['empty', ''];
  const plain = plainJson(value);
  return plain ? ['json', plain] : ['any', JSON.stringify(value)];
}

/** Walks the text of valid JSON, because parsing it would round long numbers, hide `1.0` and reorder keys. */
class PlainJson {
  readonly #tokens = /[{}[\]"]|[^\s,:{}[\]"]+/g;

  constructor(
    private readonly text: string,
    private readonly out: WireWriter,
  ) {}

  write(token = this.#next(), outerDepth = 0): void {
    const { out } = this;
    const depth = deeper(outerDepth);
    if (token === '[' || token === '{') this.#writeItems(token === '{', depth);
    else if (token[0] === '"') out.string(TAG.string, JSON.parse(token));
    else if (token === 'true' || token === 'false') out.varint(TAG.bool, Number(token === 'true'));
    else if (token !== 'null' && !writeTyped(out, 'int', token)) out.double(TAG.double, Number(token));
  }

  #writeItems(isMap: boolean, depth: number): void {
    const { out } = this;
    const list = out.open(isMap ? TAG.map : TAG.array);
    for (let token = this.#next(); token !== ']' && token !== '}'; token = this.#next()) {
      const item = out.open(TAG.item);
      if (isMap) {
        out.string(TAG.key, JSON.parse(token));
        const value = out.open(TAG.value);
        this.write(this.#next(), depth);
        out.close(value);
      } else this.write(token, depth);
      out.close(item);
    }
    out.close(list);
  }

  #next(): string {
    const { text } = this;
    const { 0: token, index } = this.#tokens.exec(text) as RegExpExecArray;
    if (token !== '"') return token;
    let end = index + 1;
    while (text[end] !== '"') end += text[end] === '\\' ? 2 : 1;
    this.#tokens.lastIndex = end + 1;
    return text.slice(index, end + 1);
  }
}

function writeJson(out: WireWriter, type: 'json' | 'any', text: string): boolean {
  const start = out.length;
  try {
    const parsed: unknown = JSON.parse(text);
    if (type === 'json') new PlainJson(text, out).write();
    else if (isObject(parsed)) writeFields(out, ANY_VALUE, parsed as Fields);
  } catch (error) {
    if (!(error instanceof SyntaxError || error instanceof MalformedError)) throw error;
    out.length = start;
  }
  return out.length > start;
}

/** False, with nothing written, if the text is not of that type. */
function writeTyped(out: WireWriter, type: string, text: string): boolean {
  if (type === 'int' && /^\d{1,15}$/.test(text)) {
    out.varint(TAG.int, Number(text));
    return true;
  }
  const integer = type === 'int' ? integerOf(text, 'int64') : undefined;
  if (integer !== undefined) out.int64(TAG.int, integer);
  else if (type === 'double' && isDouble(text)) out.double(TAG.double, Number(text));
  else if (type === 'bool' && (text === 'true' || text === 'false')) out.varint(TAG.bool, Number(text === 'true'));
  else if (type === 'bytes' && isBase64(text)) out.blob(TAG.bytes, Buffer.from(text, 'base64'));
  else if (type === 'json' || type === 'any') return writeJson(out, type, text);
  else return type === 'empty' && text === '';
  return true;
}

/** Writes the fields of an AnyValue. Text that is no longer of its type, as after an interceptor, becomes a string. */
export function writeValue(out: WireWriter, type: string, text: string): void {
  if (!writeTyped(out, type, text)) out.string(TAG.string, text);
}

export function writeAttribute(out: WireWriter, tag: number, key: string, type: string, text: string): void {
  const start = out.open(tag);
  out.string(TAG.key, key);
  const value = out.open(TAG.value);
  writeValue(out, type, text);
  out.close(value);
  out.close(start);
}
