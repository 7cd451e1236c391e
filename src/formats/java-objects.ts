// Java's object serialization, as far as keystores use it: plain objects, enums, strings and byte arrays.
// Objects become maps of their fields; nothing in the stream is run.
import type { ByteReader } from '../../native-free/bytes/index.ts';

const STREAM_START = 'aced0005';
const [NULL, REFERENCE, CLASS, OBJECT, STRING, ARRAY, END_OF_BLOCK, ENUM] = [
  0x70, 0x71, 0x72, 0x73, 0x74, 0x75, 0x78, 0x7e,
];
const FIRST_HANDLE = 0x7e0000;
const MAX_DEPTH = 32;
const PRIMITIVE_BYTES: Readonly<Record<string, number>> = { B: 1, Z: 1, C: 2, S: 2, I: 4, F: 4, J: 8, D: 8 };

class JavaClass {
  /** Those of its superclasses come first. */
  fields: { name: string; type: string }[] = [];
  constructor(readonly name: string) {}
}

const unreadable = (): Error => new Error('it holds a Java object that cannot be read');

class ObjectReader {
  readonly #handles: unknown[] = [];

  constructor(private readonly input: ByteReader) {}

  value(depth: number): unknown {
    if (depth > MAX_DEPTH) throw unreadable();
    const tag = this.input.byte();
    if (tag === NULL) return null;
    if (tag === REFERENCE) return this.#handles[this.input.int32() - FIRST_HANDLE];
    if (tag === STRING) return this.#remember(this.#text());
    if (tag === CLASS) return this.#class(depth + 1);
    const type = [OBJECT, ARRAY, ENUM].includes(tag) && this.value(depth + 1);
    if (!(type instanceof JavaClass)) throw unreadable();
    if (tag === ARRAY) {
      if (type.name !== '[B') throw unreadable();
      return this.#remember(this.input.take(this.input.int32()));
    }
    const fields = this.#remember(new Map<string, unknown>());
    if (tag === ENUM) return fields.set('name', this.value(depth + 1));
    for (const { name, type: code } of type.fields)
      fields.set(name, code in PRIMITIVE_BYTES ? this.input.take(PRIMITIVE_BYTES[code]) : this.value(depth + 1));
    return fields;
  }

  #class(depth: number): JavaClass {
    const type = this.#remember(new JavaClass(this.#text()));
    // Its version and flags.
    this.input.skip(9);
    for (let left = this.input.take(2).readUInt16BE(); left > 0; left--) {
      const code = this.input.take(1).toString('latin1');
      type.fields.push({ type: code, name: this.#text() });
      if (!(code in PRIMITIVE_BYTES)) this.value(depth);
    }
    if (this.input.byte() !== END_OF_BLOCK) throw unreadable();
    const parent = this.value(depth);
    if (parent instanceof JavaClass) type.fields = [...parent.fields, ...type.fields];
    return type;
  }

  #text(): string {
    return this.input.text(this.input.take(2).readUInt16BE());
  }

  #remember<T>(value: T): T {
    this.#handles.push(value);
    return value;
  }
}

/** Reads a stream that holds one object, and returns its fields. */
export function readJavaObject(input: ByteReader): ReadonlyMap<string, unknown> {
  const fields = input.take(4).toString('hex') === STREAM_START && new ObjectReader(input).value(0);
  if (!(fields instanceof Map)) throw unreadable();
  return fields;
}
