import { closeSync } from 'node:fs';
import { descriptorShare } from '../../../../native-free/limits/descriptors.ts';
import { openInode } from './found-file.ts';
import type { Generation, OpenFile } from './generation.ts';

/** More would only cost the kernel memory. */
const MAX_OPEN = 8192;

/** Keeps a source's open files within its share of the process's descriptors. */
export class Descriptors {
  readonly #share = descriptorShare();
  /** Least recently used first. */
  readonly #open = new Set<Generation>();
  /** Goes on where it last stopped, as a new iterator would have to pass all that the set has deleted. */
  #oldest = this.#open.values();
  #inUse: OpenFile | undefined;

  get hasSpare(): boolean {
    return this.#open.size < MAX_OPEN && this.#share.spare > 0;
  }

  /** Throws `MovedMeanwhile` if the generation's file is no longer where it was. */
  open(generation: Generation): OpenFile {
    if (!generation.open) {
      const fd = openInode(generation.location, generation.mark.inode);
      if (this.#open.size >= MAX_OPEN || !this.#share.take()) {
        this.#closeOne();
        this.#share.takeAnyway();
      }
      generation.open = { fd };
    }
    this.#open.delete(generation);
    this.#open.add(generation);
    return generation.open;
  }

  /** Runs `read` on a descriptor that stays valid, even if the generation is closed meanwhile. */
  async use<T>(generation: Generation, read: (file: OpenFile) => Promise<T>): Promise<T> {
    const file = this.open(generation);
    this.#inUse = file;
    try {
      return await read(file);
    } finally {
      this.#inUse = undefined;
      if (generation.open !== file) this.#release(file);
    }
  }

  isInUse({ open }: Generation): boolean {
    return open !== undefined && open === this.#inUse;
  }

  close(generation: Generation): void {
    const file = generation.open;
    generation.open = undefined;
    this.#open.delete(generation);
    if (file && file !== this.#inUse) this.#release(file);
  }

  /** Gives back what other components need. */
  shed(): void {
    for (let excess = -this.#share.spare; excess > 0; excess--) this.#closeOne();
  }

  closeAll(): void {
    for (const generation of this.#open) this.close(generation);
    this.#share.close();
  }

  /** A deleted file would be gone for good, and an archive would have to be unpacked from its start again. */
  #closeOne(): void {
    const mayClose = (generation: Generation): boolean =>
      generation.status !== 'deleted' && !generation.open?.unpacker && !this.isInUse(generation);
    for (let round = 0; round < 2; round++) {
      for (const generation of this.#oldest) if (mayClose(generation)) return void this.close(generation);
      this.#oldest = this.#open.values();
    }
  }

  #release({ fd, unpacker }: OpenFile): void {
    unpacker?.close();
    closeSync(fd);
    this.#share.giveBack();
  }
}
