// Which DataNodes a block is written to: the first choice, and a new one when a node fails.
import { messageOf } from '../../errors.ts';
import type { Log } from '../../observe/log.ts';
import { DataNodeError, type DataNodes, STAGES } from './data-nodes.ts';
import type { Block, Checksum, DataNode, LocatedBlock } from './messages.ts';
import type { NameNode } from './name-node.ts';
import { RemoteError } from './rpc-connection.ts';
import type { Wire } from './wire.ts';

/** As Hadoop's own client. */
const ALLOCATION_TRIES = 4;

/** An open file, and what writing to it takes. */
export interface Writing {
  readonly nameNode: NameNode;
  readonly dataNodes: DataNodes;
  readonly log: Log;
  readonly file: { readonly src: string; readonly fileId: number };
  readonly blockSize: number;
  readonly checksum: Checksum;
  readonly minReplicas: number;
  readonly replacesNodes: boolean;
  readonly synced: boolean;
}

export interface Progress {
  readonly ackedBytes: number;
  readonly sentBytes: number;
  /** All data is acknowledged, and the packet that ends the block has been sent. */
  readonly isClosing: boolean;
}

function without(located: LocatedBlock, bad: DataNode): LocatedBlock {
  const keep = <T>(items: readonly T[]): T[] => items.filter((_, at) => located.nodes[at].id.uuid !== bad.id.uuid);
  const { nodes, storageTypes, storageIds } = located;
  return { ...located, nodes: keep(nodes), storageTypes: keep(storageTypes), storageIds: keep(storageIds) };
}

export class Pipeline {
  readonly #writing: Writing;
  readonly #previous: Block | undefined;
  readonly #failed: DataNode[] = [];
  #located: LocatedBlock | undefined;

  constructor(writing: Writing, previous: Block | undefined) {
    this.#writing = writing;
    this.#previous = previous;
  }

  get located(): LocatedBlock {
    return this.#located as LocatedBlock;
  }

  /** Connects for the first time, or again after `failure`. Whatever is not acknowledged must then be sent again. */
  async connect(progress: Progress, failure?: DataNodeError): Promise<Wire> {
    const { nameNode, dataNodes, log, file, minReplicas } = this.#writing;
    for (;;) {
      nameNode.closed.throwIfAborted();
      if (failure) {
        log.sparingly('warn', failure.node.id.uuid, `${failure.message}. ${file.src} goes on without it, if it can.`);
        dataNodes.suspect(failure.node);
        this.#failed.push(failure.node);
      }
      try {
        const wire = await (failure && progress.ackedBytes > 0
          ? this.#mend(progress, failure)
          : this.#allocate(failure));
        const replicas = this.located.nodes.length;
        if (replicas < minReplicas) {
          const advice = 'HDFS adds the others when it has the DataNodes';
          log.sparingly('warn', 'replication', `${file.src} has ${replicas} of ${minReplicas} replicas; ${advice}.`);
        }
        return wire;
      } catch (error) {
        if (!(error instanceof DataNodeError)) throw error;
        failure = error;
      }
    }
  }

  /** A block of which nothing is acknowledged is simply given back for another. */
  async #allocate(failure: DataNodeError | undefined): Promise<Wire> {
    const { nameNode, dataNodes, file, blockSize, checksum } = this.#writing;
    if (this.#located) await nameNode.call('abandonBlock', { ...file, block: this.#located.block });
    if (this.#failed.length >= ALLOCATION_TRIES) throw new Error(failure?.message);
    const addBlock = (excluded: readonly DataNode[]) =>
      nameNode.call('addBlock', { ...file, previous: this.#previous, excluded });
    const suspects = dataNodes.suspects();
    const { located } = await addBlock(suspects).catch((error) => {
      // The suspects may be all the nodes there are, and well again.
      if (suspects.length > 0 && error instanceof RemoteError) return addBlock([]);
      throw error;
    });
    this.#located = located;
    // The size tells the nodes how much room to keep.
    const block = { ...located.block, numBytes: blockSize };
    const request = { stage: STAGES.create, minBytesReceived: 0, maxBytesReceived: 0, newStamp: 0, checksum };
    return dataNodes.write({ ...located, block }, request);
  }

  /** The sound nodes go on under a new generation stamp, which makes the failed node's copy stale. */
  async #mend({ ackedBytes, sentBytes, isClosing }: Progress, failure: DataNodeError): Promise<Wire> {
    const { nameNode, dataNodes, checksum, replacesNodes } = this.#writing;
    const oldBlock = { ...this.located.block, numBytes: ackedBytes };
    this.#located = without({ ...this.located, block: oldBlock }, failure.node);
    if (this.#located.nodes.length === 0) throw new Error(`no DataNode is left of the pipeline. ${failure.message}`);
    if (replacesNodes && !isClosing) await this.#addNode();

    const { block, token } = (await nameNode.call('updateBlockForPipeline', { block: oldBlock })).located;
    const newBlock = { ...oldBlock, generationStamp: block.generationStamp };
    const wire = await dataNodes.write(
      { ...this.#located, token },
      {
        stage: isClosing ? STAGES.recoverClose : STAGES.recoverStreaming,
        minBytesReceived: ackedBytes,
        maxBytesReceived: sentBytes,
        newStamp: newBlock.generationStamp,
        checksum,
      },
    );
    const { nodes, storageIds } = this.#located;
    try {
      await nameNode.call('updatePipeline', { oldBlock, newBlock, nodes: nodes.map(({ id }) => id), storageIds });
    } catch (error) {
      wire.close();
      throw error;
    }
    this.#located = { ...this.#located, block: newBlock };
    return wire;
  }

  /** If no other node can be had, fewer replicas are better than none. */
  async #addNode(): Promise<void> {
    const { nameNode, dataNodes, log, file } = this.#writing;
    const { block, nodes, storageIds } = this.located;
    try {
      const request = { ...file, block, nodes, storageIds, excluded: this.#failed, count: 1 };
      const { located } = await nameNode.call('getAdditionalDatanode', request);
      const added = located.nodes.findIndex(({ id }) => nodes.every((node) => node.id.uuid !== id.uuid));
      if (added < 0) return;
      await dataNodes.transfer(
        { ...this.located, token: located.token },
        located.nodes[added],
        located.storageTypes[added],
      );
      this.#located = { ...located, block };
    } catch (error) {
      log.sparingly('warn', 'replacement', `No other DataNode could take a copy of ${file.src}: ${messageOf(error)}`);
    }
  }
}
