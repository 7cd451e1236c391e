import * as fs from 'node:fs';

export const fileChannel = (site, settings = {}) => ({
  type: 'file',
  checkpointDir: site.path('checkpoint'),
  dataDirs: site.path('data'),
  minimumRequiredSpace: 1,
  ...settings,
});

export function segments(site, directory = 'data') {
  const names = fs.readdirSync(site.path(directory)).filter((name) => name.endsWith('.segment'));
  return names.sort().map((name) => site.path(directory, name));
}

export function flipByte(path, position) {
  const bytes = fs.readFileSync(path);
  bytes[position] ^= 0x55;
  fs.writeFileSync(path, bytes);
}
