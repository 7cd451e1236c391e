// The quick part of a scan: which generations are still in the files where they were?

import { closeSync, readlinkSync } from 'node:fs';
import { basename } from 'node:path';
import { attempt } from '../../../../native-free/checks/attempt.ts';
import { formatOfOpen } from '../../../engines/file-reading/archives.ts';
import { NO_HEAD } from '../../../engines/file-reading/fingerprint.ts';
import type { Descriptors } from './descriptors.ts';
import { type Facts, FoundFile, factsOfOpen, openInode } from './found-file.ts';
import type { Generation, Lineage } from './generation.ts';
import type { Generations } from './generations.ts';
import type { Listing } from './listing.ts';
import { isInodeReused } from './mark.ts';
import { isDraftOf, isRotatedName } from './rotated-names.ts';

export interface RecognitionContext {
  readonly generations: Generations;
  readonly descriptors: Descriptors;
  /** Gives the facts of a regular file, and throws if it cannot tell whether there is one. */
  stat(path: string): Facts | undefined;
  /** A file cannot be examined. */
  complain(error: unknown): void;
}

/** Where an open file is now, or was when it was deleted. Only Linux tells. */
function pathOfOpen(fd: number): string | undefined {
  return attempt(() => readlinkSync(`/proc/self/fd/${fd}`).replace(/ \(deleted\)$/, ''));
}

/** A mark that Flume or release 0.2.0 made may be of an archive, whose packed bytes they shipped. It is not read again. */
function adoptPackedMark(generation: Generation, fd: number, { path, facts }: FoundFile): boolean {
  const { mark } = generation;
  if (mark.tail === null ? path !== mark.file : !generation.refresh(fd, facts)) return false;
  const unknown = { head: NO_HEAD, tail: null, size: undefined, end: undefined };
  generation.amend({ ...unknown, skipped: 'old', packedSize: facts.size, modifiedAt: facts.modifiedAt });
  return true;
}

export class Recognition {
  /** The files within the patterns that hold no generation, or one that is skipped. */
  readonly unread: FoundFile[] = [];
  /** The generations whose files have changed, or are seen for the first time. */
  readonly changed = new Set<Generation>();
  /** The lineages in which a generation has left its file or its name. */
  readonly upset = new Set<Lineage>();
  readonly #seen = new Set<Generation>();
  readonly #context: RecognitionContext;

  constructor(listing: Listing, context: RecognitionContext) {
    this.#context = context;
    const { generations, stat } = context;
    const others: FoundFile[] = [];
    const inodesByDevice = new Map<number, Set<string>>();
    const isSecondName = ({ facts: { device, inode } }: FoundFile): boolean => {
      const inodes = inodesByDevice.get(device) ?? new Set();
      inodesByDevice.set(device, inodes);
      return inodes.size === inodes.add(inode).size;
    };
    // Own names come first: two volumes can have the same inode, and a second name for a file is no rename.
    for (const [path, group] of listing.paths) {
      const generation = generations.named(path);
      this.#attempt(generation, () => {
        const facts = stat(path);
        const file = facts && new FoundFile(path, facts, group);
        if (!file) return;
        if (generation?.mark.inode === facts.inode && this.#isIn(file, generation)) this.#keep(generation, file);
        else if (!isSecondName(file)) others.push(file);
      });
    }
    for (const file of others) this.#attempt(undefined, () => this.#recogniseByInode(file));
    for (const generation of generations.all) {
      if (!this.#seen.has(generation) && generation.status !== 'missing')
        this.#attempt(generation, () => this.#follow(generation));
    }
  }

  #recogniseByInode(file: FoundFile): void {
    const { generations } = this.#context;
    const candidates = generations.withInode(file.facts.inode);
    if (candidates.some((other) => this.#seen.has(other) && other.facts?.device === file.facts.device)) return;
    // A position from Flume has no checksums, so the name must vouch for it.
    const mayHaveMoved = ({ mark }: Generation): boolean =>
      mark.tail !== null ||
      mark.skipped !== undefined ||
      file.path === mark.file ||
      isRotatedName(file.name, basename(mark.file));
    const isHeir = ({ open, mark }: Generation): boolean => !open && isInodeReused(mark, file.facts);
    const generation = candidates.find(
      (other) => !this.#seen.has(other) && !isHeir(other) && mayHaveMoved(other) && this.#isIn(file, other),
    );
    if (!generation) {
      this.unread.push(file);
      return;
    }
    generations.displace(generation);
    generations.move(generation, file);
    this.upset.add(generation.lineage);
    if (!generation.mark.skipped && isDraftOf(basename(generation.lineage.origin), file.name))
      generations.promote(generation);
    this.#keep(generation, file);
  }

  /** Follows a generation that no pattern matches: through its descriptor, or at the path where it was last seen. */
  #follow(generation: Generation): void {
    const { generations, stat } = this.#context;
    const { open, mark, lineage } = generation;
    if (mark.at === undefined) generations.displace(generation);
    const there = stat(generation.location);
    const isThere = there?.inode === mark.inode;
    if (open && !isThere) generation.amend({ at: pathOfOpen(open.fd) ?? generation.location });
    // An empty file has no checksums to tell it from a stranger that has got its inode.
    const isSame = isThere && (generation.isEmpty ? there.born === mark.born : !isInodeReused(mark, there));
    const facts = open ? factsOfOpen(open.fd) : isSame && there;
    const file = facts && new FoundFile(generation.location, facts);
    if (!file) generation.become('sought');
    else if (this.#isIn(file, generation)) this.#keep(generation, file);
    else if (generations.all.has(generation)) generations.evict(generation);
    if (generation.mark.at !== mark.at || !generation.isHeld) this.upset.add(lineage);
  }

  #keep(generation: Generation, file: FoundFile): void {
    const status = file.facts.isDeleted ? 'deleted' : 'held';
    if (generation.status !== status) this.upset.add(generation.lineage);
    generation.become(status);
    generation.facts ??= file.facts;
    this.#seen.add(generation);
    if (generation.mark.skipped && file.group) this.unread.push(file);
  }

  /** Whether a file with the generation's inode still holds it. */
  #isIn(file: FoundFile, generation: Generation): boolean {
    const { facts, group } = file;
    const isSameDevice = facts.device === (generation.facts ?? facts).device;
    const isUnchanged = generation.isUnchanged(facts);
    if (isUnchanged && isSameDevice && generation.isHeld) return true;
    // What an empty file has turned into may be a copy, and a copy may have stopped being one. They are judged afresh.
    const { skipped } = generation.mark;
    if (!isUnchanged && (generation.isUndecided ? group && facts.size > 0 : skipped && skipped !== 'old')) {
      this.#context.generations.supersede(generation);
      // Outside the patterns, files are looked at only after a rotation.
      if (skipped === 'copy') generation.lineage.noteRotation();
      this.upset.add(generation.lineage);
      return false;
    }
    if (generation.isArchive) generation.facts = isUnchanged ? facts : generation.facts;
    const holds = generation.isArchive ? isUnchanged : this.#refresh(generation, file, isSameDevice);
    if (holds) this.changed.add(generation);
    return holds;
  }

  #refresh(generation: Generation, file: FoundFile, isSameDevice: boolean): boolean {
    const own = isSameDevice || !file.group ? generation.open?.fd : undefined;
    const fd = own ?? openInode(file.path, file.facts.inode);
    try {
      const isPacked = generation.mark.size === undefined && formatOfOpen(fd);
      return isPacked ? adoptPackedMark(generation, fd, file) : generation.refresh(fd, factsOfOpen(fd));
    } finally {
      if (fd !== own) closeSync(fd);
    }
  }

  /** A generation whose file cannot be examined now is taken to be where it was. */
  #attempt(generation: Generation | undefined, action: () => void): void {
    try {
      action();
    } catch (error) {
      if (generation) this.#seen.add(generation);
      // A network file system may have disowned the descriptor.
      if (generation && generation.status !== 'deleted') this.#context.descriptors.close(generation);
      this.#context.complain(error);
    }
  }
}
