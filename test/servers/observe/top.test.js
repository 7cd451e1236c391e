import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import { Stage } from '../../observe/stage.js';
import { LAUNCHER, until } from '../../support/agent.js';

test('top fills a terminal, follows its size, scrolls, and leaves it as it was', async (t) => {
  let tmux;
  t.after(() => tmux('kill-server'));
  const stage = new Stage(t);
  const options = { env: { ...stage.env, LANG: 'C.UTF-8' }, encoding: 'utf8' };
  tmux = (...args) => execFileSync('tmux', ['-u', '-f', '/dev/null', '-S', stage.path('tmux'), ...args], options);
  const screen = () => tmux('capture-pane', '-p');
  const shows = (pattern) => until(() => pattern.test(screen()), screen);
  const modes = () => tmux('display', '-p', '#{alternate_on} #{cursor_flag} #{wrap_flag}').trim();
  const top = `"${process.execPath}" "${LAUNCHER}" top; echo "ended $?"`;
  tmux('new-session', '-d', '-x', '130', '-y', '30', 'sh');
  const agent = await stage.start(await stage.slowBranch());

  tmux('send-keys', top, 'Enter');
  await shows(/BYTES\/S +TIME.*^▶ search +http .*^▶ Sink search \(http\) is limited/ms);
  assert.equal(modes(), '1 0 0');

  tmux('resize-window', '-x', '64', '-y', '8');
  await shows(/^Agent a1.*^ {2}COMPONENT +EVENTS\/S +WORKING +WAITING +BLOCKED +STARVED +CPU$/ms);
  tmux('send-keys', 'NPage', 'NPage', 'NPage');
  await shows(/toSearch +residence/);

  tmux('send-keys', 'q');
  await shows(/ended 0/);
  assert.equal(modes(), '0 1 1');

  tmux('send-keys', top, 'Enter');
  await shows(/Agent a1/);
  await agent.kill();
  await shows(/The agent has stopped.*ended 1/s);
  assert.equal(modes(), '0 1 1');
});
