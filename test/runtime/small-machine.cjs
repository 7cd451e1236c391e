// Preloaded into an agent: the machine seems to have MEMORY_MIB of memory and CORES cores.
const os = require('node:os');

os.totalmem = () => process.env.MEMORY_MIB * 2 ** 20;
os.availableParallelism = () => Number(process.env.CORES);
require('node:module').syncBuiltinESMExports();
