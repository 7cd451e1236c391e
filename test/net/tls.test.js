// PEM stores. Those that keytool and openssl write are tried in test/servers/network-clients.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { messageOf } from '#src/errors.js';
import { HttpClient } from '#src/net/http-client.js';
import { negotiationOptions } from '#src/net/tls/negotiation.js';
import { loadKeystore } from '#src/net/tls/stores.js';
import { writeSelfSigned } from '#src/workloads/loopback.js';
import { oneFlow, Site, until } from '../support/agent.js';
import { client, endpoint, exchange, jsonOf, listening, post } from '../support/network.js';

const identityOf = ({ keystore }) => ({ key: readFileSync(keystore), cert: readFileSync(keystore) });

test('TLS', async (t) => {
  const { dir } = new Site(t);
  const [server, friend, stranger] = await Promise.all(
    ['server', 'friend', 'stranger'].map((name) => writeSelfSigned(dir, name)),
  );
  const ca = readFileSync(server.truststore);
  const secured = { ssl: true, keystore: server.keystore };

  await t.test('a source admits only clients that its truststore vouches for', async (t) => {
    const source = { type: 'netcat', ...secured, 'need-client-auth': true, truststore: friend.truststore };
    const { site, port, agent } = await listening(t, source);
    for (const secure of [undefined, { ca }, { ca, ...identityOf(stranger) }]) {
      assert.doesNotMatch(await exchange(t, port, 'refused\n', secure).catch(() => ''), /OK/);
    }
    assert.equal(await exchange(t, port, 'admitted\n', { ca, ...identityOf(friend) }), 'OK\n');
    await client(t, port);
    assert.ok((await agent.stop()).r1.ConnectionRefusedCount >= 3);
    assert.deepEqual(site.lines(), ['admitted']);
  });

  await t.test("the http source takes Jetty's keys, with its patterns for suites", async (t) => {
    const { port, agent } = await listening(t, {
      type: 'http',
      ...secured,
      'SslContextFactory.excludeProtocols': 'SSLv3 TLSv1.3',
      'SslContextFactory.excludeCipherSuites': '^TLS_RSA_.*$ .*_(CBC|CHACHA20|256)_.*',
      'SslContextFactory.renegotiationAllowed': false,
      'SslContextFactory.sslSessionTimeout': 60,
      'SslContextFactory.crlPath': '/etc/revoked.crl',
    });
    const socket = await client(t, port, { ca });
    assert.equal(socket.getCipher().standardName, 'TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256');
    await assert.rejects(client(t, port, { ca, ciphers: 'kRSA' }), /handshake failure/);
    const refusal = new Promise((resolve) => socket.once('error', resolve).renegotiate({}, resolve));
    assert.match(String(await refusal), /no renegotiation/);
    assert.deepEqual(agent.log.match(/SslContextFactory\.\w+/g), ['SslContextFactory.crlPath']);
  });

  await t.test('system properties beat variables, and keys beat both', async (t) => {
    const env = { FLUME_SSL_KEYSTORE_PATH: stranger.keystore, FLUME_SSL_EXCLUDE_PROTOCOLS: 'SSLv3,TLSv1.3' };
    const suite = 'TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384';
    const args = [`-Djavax.net.ssl.keyStore=${server.keystore}`, '-Dflume.ssl.include.cipherSuites=NONE'];
    const source = { type: 'http', enableSSL: true, 'include-cipher-suites': `${suite} TLS_AES_128_GCM_SHA256` };
    const { site, port } = await listening(t, source, { env, args });
    const socket = await client(t, port, { ca });
    assert.deepEqual([socket.getProtocol(), socket.getCipher().standardName], ['TLSv1.2', suite]);
    assert.equal((await post(port, jsonOf('secret'), { secure: { ca } })).status, 200);
    assert.deepEqual(await site.awaitLines(1), ['secret']);
  });

  await t.test('an excluded suite is not negotiated', async (t) => {
    const excluded = 'TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256 TLS_AES_256_GCM_SHA384';
    const { port } = await listening(t, { type: 'syslogtcp', ...secured, 'exclude-cipher-suites': excluded });
    await assert.rejects(client(t, port, { ca, maxVersion: 'TLSv1.2', ciphers: 'ECDHE-RSA-AES128-GCM-SHA256' }));
    await assert.rejects(client(t, port, { ca, minVersion: 'TLSv1.3', ciphers: 'TLS_AES_256_GCM_SHA384' }));
    await client(t, port, { ca });
    assert.throws(() => negotiationOptions({ include: ['TLSv1'] }), /leave nothing/);
  });

  await t.test('a client verifies the server unless told not to', async (t) => {
    const url = new URL((await endpoint(t, () => 200, identityOf(server))).url);
    const send = async (tls) => {
      const http = await HttpClient.create({ connectTimeoutMs: 60_000, requestTimeoutMs: 60_000, tls });
      return (await http.send({ method: 'POST', url }).finally(() => http.close())).status;
    };
    await assert.rejects(send(undefined), /self.signed/);
    await assert.rejects(send({ truststore: { path: stranger.truststore } }), /self.signed/);
    assert.equal(await send({ truststore: { path: server.truststore } }), 200);
    assert.equal(await send({ trustAll: true }), 200);
  });

  await t.test('a client says so if the server has no TLS, or wants a certificate', async (t) => {
    const http = await HttpClient.create({
      connectTimeoutMs: 60_000,
      requestTimeoutMs: 60_000,
      tls: { trustAll: true },
    });
    t.after(() => http.close());
    const send = (url) => http.send({ method: 'POST', url: new URL(url) });
    const plain = await endpoint(t, () => 200);
    await assert.rejects(
      send(plain.url.replace('http:', 'https:')),
      /failed: TLS failed with "[a-z ]+"\. The other side/,
    );
    const alert =
      '80F07D5FFAFF0000:error:0A00045C:SSL routines:ssl3_read_bytes:tlsv13 alert certificate required:../deps/a.c:1:';
    assert.match(messageOf(new Error(alert)), /^TLS failed with "tlsv13 alert certificate required"\. .*keystore$/);
  });

  await t.test('the http sink presents its certificate', async (t) => {
    const demanding = { ...identityOf(server), requestCert: true, ca: readFileSync(friend.truststore) };
    const { url, bodies } = await endpoint(t, () => 200, demanding);
    const sink = { type: 'http', endpoint: url, truststore: server.truststore, keystore: friend.keystore };
    await new Site(t).start(oneFlow({ type: 'seq', totalEvents: 1 }, { type: 'memory' }, sink));
    await until(() => bodies().includes('0'));
  });

  await t.test('a store that will not do is named, with the cause', async () => {
    await assert.rejects(loadKeystore({ path: server.truststore }), /server.pem: it holds no private key/);
    await assert.rejects(
      loadKeystore({ path: server.truststore, keyPath: friend.keystore }),
      /no certificate for its key/,
    );
    await assert.rejects(loadKeystore({ path: import.meta.filename }), /not a JKS, PKCS12 or PEM file/);
  });

  await t.test('a config that would leave the port unprotected is refused', (t) => {
    for (const [settings, message] of [
      [{ ssl: true }, /keystore is required when ssl is true/],
      [{ ...secured, ssl: 'yes' }, /ssl must be true or false/],
      [{ ...secured, 'need-client-auth': true }, /truststore is required/],
      [{ 'need-client-auth': true }, /needs ssl = true/],
    ]) {
      const { status, output } = new Site(t).check(
        oneFlow({ type: 'http', port: 0, ...settings }, { type: 'memory' }, { type: 'null' }),
      );
      assert.equal(status, 1);
      assert.match(output, message);
    }
  });
});
