import { channelContract } from '../support/channel-contract.js';
import { fileChannel } from './support.js';

const limited = (capacity) => capacity && { capacity, 'keep-alive': 0 };

channelContract('file', (site, capacity) => fileChannel(site, limited(capacity)));
