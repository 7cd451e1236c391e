// Preloaded into an agent: every sync that it waits for takes this much longer.
const fs = require('node:fs');
const { syncBuiltinESMExports } = require('node:module');

const DELAY_MS = 80;
const { fdatasync } = fs;
fs.fdatasync = (fd, done) => setTimeout(fdatasync, DELAY_MS, fd, done);
syncBuiltinESMExports();
