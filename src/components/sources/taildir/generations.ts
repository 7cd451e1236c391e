import { monotonicMs } from '../../../../native-free/async/clock.ts';
import { addTo } from '../../../../native-free/collections/lists.ts';
import type { Descriptors } from './descriptors.ts';
import { type FileGroup, groupOf } from './file-groups.ts';
import { type FoundFile, olderFirst } from './found-file.ts';
import { Generation, Lineage } from './generation.ts';
import { amended, areAlike, type Mark, NO_INODE } from './mark.ts';
import { groupOfMark } from './position-file.ts';
import type { Positions } from './positions.ts';

/** The generations that a source knows, and their marks in its journal. */
export class Generations {
  readonly all = new Set<Generation>();
  readonly lineages = new Map<string, Lineage>();
  /** Keys whose marks are to be dropped once the events before them are safe. */
  readonly forgotten: string[] = [];
  readonly #byInode = new Map<string, Generation[]>();
  readonly #byName = new Map<string, Generation>();
  readonly #positions: Positions;
  readonly #descriptors: Descriptors;
  readonly #keyInfix = Date.now().toString(36);
  #keysMade = 0;

  constructor(groups: readonly FileGroup[], positions: Positions, descriptors: Descriptors) {
    this.#positions = positions;
    this.#descriptors = descriptors;
    for (const [key, mark] of positions.marks) {
      const origin = mark.origin ?? mark.file;
      const group = groupOfMark(groups, mark) as FileGroup;
      const generation = new Generation(key, mark, this.lineageOf(origin, groupOf(groups, origin) ?? group), group);
      if (mark.gone) generation.status = 'missing';
      this.#index(generation);
    }
  }

  lineageOf(origin: string, group: FileGroup): Lineage {
    const known = this.lineages.get(origin);
    if (known) return known;
    const lineage = new Lineage(origin, group);
    this.lineages.set(origin, lineage);
    return lineage;
  }

  /** The generation that was last seen under a name that a pattern matches. */
  named(path: string): Generation | undefined {
    return this.#byName.get(path);
  }

  withInode(inode: string): readonly Generation[] {
    return this.#byInode.get(inode) ?? [];
  }

  /** The generation that is known to be in this file. */
  heldBy({ facts }: FoundFile): Generation | undefined {
    return this.withInode(facts.inode).find((other) => other.status === 'held' && other.facts?.device === facts.device);
  }

  /** A generation for `file`, which counts only once it is added. */
  draft(file: FoundFile, lineage: Lineage, mark: Mark): Generation {
    const isOfFile = ({ inode, born, head }: Mark): boolean =>
      inode === mark.inode && born === mark.born && (head[0] < mark.head[0] || head[1] === mark.head[1]);
    const logged = file.isArchive ? undefined : this.#positions.journal.claimKey((other) => isOfFile(other as Mark));
    const key = logged ?? [mark.inode, this.#keyInfix, this.#keysMade++].join('-');
    const generation = new Generation(key, mark, lineage, file.group ?? lineage.group);
    generation.facts = file.facts;
    return generation;
  }

  /** A new generation gets a mark at once, so that a restart looks for it even if none of its lines was safe yet. */
  add(generation: Generation): void {
    this.#index(generation);
    this.#positions.journal.set(generation.key, generation.mark);
  }

  /** Notes that `file` holds the generation now. */
  move(generation: Generation, { path, group, facts }: FoundFile): void {
    const { origin } = generation.lineage;
    if (facts.inode !== generation.mark.inode) this.#descriptors.close(generation);
    const file = group ? path : generation.mark.file;
    const isBack = group !== undefined && path === origin;
    this.#reindex(generation, {
      inode: facts.inode,
      born: facts.born,
      file,
      origin: file === origin ? undefined : origin,
      at: group ? undefined : path,
      rotated: isBack ? undefined : true,
      gone: undefined,
    });
    if (isBack) this.#requeue(generation, generation.lineage);
    generation.group = group ?? generation.group;
    generation.facts = facts;
    generation.status = 'held';
    generation.hasPaused = false;
    generation.movedAtSize = facts.size;
    generation.changedAtMs = monotonicMs();
  }

  /** Notes that the generation is no longer in the file where it was last seen. */
  displace(generation: Generation): void {
    const { isCurrent, mark, location } = generation;
    generation.changedAtMs = monotonicMs();
    if (isCurrent) {
      generation.displacedAtMs = monotonicMs();
      generation.lineage.noteDisplaced(generation);
    }
    this.#reindex(generation, { rotated: true, at: (isCurrent && mark.target) || location });
  }

  /** Its file is gone or holds something else, so the inode is no clue any more. */
  evict(generation: Generation): void {
    this.#descriptors.close(generation);
    this.displace(generation);
    this.#reindex(generation, { inode: NO_INODE });
    generation.become('sought');
  }

  /** A file that was renamed but not rotated away begins a lineage under its new name. */
  promote(generation: Generation): void {
    generation.amend({ origin: undefined, rotated: undefined, target: undefined });
    this.#requeue(generation, this.lineageOf(generation.mark.file, generation.group));
  }

  forget(generation: Generation): void {
    const { key, mark } = generation;
    this.#remove(generation);
    if (mark.skipped || mark.pos === 0) this.#positions.journal.set(key, null);
    else this.forgotten.push(key);
  }

  /** Like `forget`, for a file that is about to be judged afresh. */
  supersede(generation: Generation): void {
    this.#remove(generation);
    const { lineage, key } = generation;
    lineage.supersededKeys = [...(lineage.supersededKeys ?? []), key];
  }

  dropSuperseded(lineage: Lineage): void {
    for (const key of lineage.supersededKeys ?? []) this.#positions.journal.set(key, null);
    lineage.supersededKeys = undefined;
  }

  #remove(generation: Generation): void {
    this.#descriptors.close(generation);
    clearTimeout(generation.retry);
    this.#unindex(generation);
    this.all.delete(generation);
    generation.status = 'missing';
    generation.lineage.generations = generation.lineage.generations.filter((other) => other !== generation);
  }

  /** Writes down what has been seen of each generation. A position moves only when its events are safe. */
  remember(generations: Iterable<Generation> = this.all): void {
    const { journal } = this.#positions;
    for (const generation of generations) {
      const { key, mark } = generation;
      const safe = journal.marks.get(key) as Mark | undefined;
      if (!safe || safe === mark) continue;
      const { pos, tail, held, heldFrom } = safe;
      const isSafe = (pos >= mark.pos && held === mark.held && heldFrom === mark.heldFrom) || mark.skipped;
      const next = isSafe ? mark : amended(mark, { pos, tail, held, heldFrom, gone: undefined });
      if (!areAlike(next, safe)) journal.set(key, next);
      else if (isSafe) journal.marks.set(key, mark);
    }
  }

  #index(generation: Generation): void {
    this.all.add(generation);
    this.#list(generation);
    this.#enqueue(generation);
  }

  #reindex(generation: Generation, changes: Partial<Mark>): void {
    this.#unindex(generation);
    generation.amend(changes);
    this.#list(generation);
  }

  #list(generation: Generation): void {
    const { inode, file, at } = generation.mark;
    if (inode !== NO_INODE) addTo(this.#byInode, inode, generation);
    if (at === undefined) this.#byName.set(file, generation);
  }

  #unindex(generation: Generation): void {
    const { inode, file } = generation.mark;
    const others = this.withInode(inode).filter((other) => other !== generation);
    if (others.length > 0) this.#byInode.set(inode, others);
    else this.#byInode.delete(inode);
    if (this.named(file) === generation) this.#byName.delete(file);
  }

  #requeue(generation: Generation, lineage: Lineage): void {
    generation.lineage.generations = generation.lineage.generations.filter((other) => other !== generation);
    generation.lineage = lineage;
    this.#enqueue(generation);
  }

  /** It goes before the current generation, and before younger ones that have not been begun. */
  #enqueue(generation: Generation): void {
    const { generations } = generation.lineage;
    const begun = generations.findLastIndex((other) => other.mark.pos > 0 && !other.isCurrent && !other.mark.skipped);
    const isYounger = (other: Generation, index: number): boolean =>
      index > begun && (other.isCurrent || (!other.mark.skipped && olderFirst(generation, other) < 0));
    const place = generation.isCurrent ? -1 : generations.findIndex(isYounger);
    // An array that grows in place takes room for seventeen.
    generation.lineage.generations = generations.toSpliced(place < 0 ? generations.length : place, 0, generation);
  }
}
