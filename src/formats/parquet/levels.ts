// Parquet stores the nesting as two numbers for each value or null: how many of the optional and repeated columns on
// its path are present (definition), and which of the lists on its path it continues (repetition).
import type { Column } from './column.ts';

export interface Levels {
  readonly definitions: Uint8Array;
  /** All zero outside of lists. */
  readonly repetitions: Uint8Array;
  readonly maxDefinition: number;
  readonly maxRepetition: number;
}

export function levelsOfRows(rows: number): Levels {
  const zeros = new Uint8Array(rows);
  return { definitions: zeros, repetitions: zeros, maxDefinition: 0, maxRepetition: 0 };
}

export function levelsOf({ repetition, owners, count }: Column, parent: Levels): Levels {
  if (repetition === 'required') return parent;
  const isRepeated = repetition === 'repeated';
  const maxDefinition = parent.maxDefinition + 1;
  const maxRepetition = parent.maxRepetition + Number(isRepeated);
  const places = parent.definitions.length;
  const definitions = new Uint8Array(places + (isRepeated ? count : 0));
  const repetitions = isRepeated ? new Uint8Array(places + count) : parent.repetitions;
  if (!isRepeated && count === places) {
    return { definitions: definitions.fill(maxDefinition), repetitions, maxDefinition, maxRepetition };
  }
  let length = 0;
  for (let place = 0, owner = 0, entry = 0; place < places; place++) {
    if (isRepeated) repetitions[length] = parent.repetitions[place];
    definitions[length++] = parent.definitions[place];
    if (parent.definitions[place] < parent.maxDefinition) continue;
    for (const first = entry; entry < count && owners[entry] === owner; entry++) {
      if (entry > first) repetitions[length++] = maxRepetition;
      definitions[length - 1] = maxDefinition;
    }
    owner++;
  }
  const cut = (levels: Uint8Array): Uint8Array => levels.subarray(0, length);
  return { definitions: cut(definitions), repetitions: cut(repetitions), maxDefinition, maxRepetition };
}
