import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { cniNetworks, firstClash } from '../../../../charms/shared/kubernetes/service-range/networks.js';
import { apiAddressOf, offers, parseRanges } from '../../../../charms/shared/kubernetes/service-range/ranges.js';
import {
  affectedServices,
  misfit,
  parked,
  restored,
  titleOf,
} from '../../../../charms/shared/kubernetes/service-range/services.js';
import * as stages from '../../../../charms/shared/kubernetes/service-range/stages.js';
import { MemoryMachine } from '../../../../lib/testing/index.js';

const DEFAULT = '10.152.183.0/24';

describe('the option', () => {
  test.each([
    ['\ufeff 10.152.183.0/24\r\n', [DEFAULT]],
    ['10.152.183.0/23', ['10.152.182.0/23']],
    [`${DEFAULT}, FD00:0:0::/112,`, [DEFAULT, 'fd00::/112']],
    [`${DEFAULT}\n10.9.0.0/24 fd00::/112,10.8.0.0/24`, [DEFAULT, 'fd00::/112', '10.8.0.0/24', '10.9.0.0/24']],
  ])('%j is read', (text, ranges) => expect(parseRanges(text)).toEqual(ranges));

  test.each([
    ['', 'Services need a range'],
    ...['10.152.183/24', '010.152.183.0/24', '10.152.183.0/33', '10.152.183.0/024', 'fe80::%eth0/112', 'auto'].map(
      (text) => [text, 'a range is an IP address'],
    ),
    ['10.0.0.0/11', 'too large for Kubernetes; give it a prefix from /12 to /28'],
    ['fd00::/64', 'give it a prefix from /108 to /124'],
    ['10.0.0.0/29', 'too small'],
    ['127.0.0.0/24', 'lies in 127.0.0.0/8'],
    ['::ffff:10.0.0.0/120', 'lies in ::/8'],
    [`${DEFAULT},10.152.182.0/23`, `10.152.182.0/23 overlaps ${DEFAULT}`],
    [Array.from({ length: 17 }, (_, index) => `10.${index}.0.0/24`).join(), 'up to 16 ranges'],
  ])('%j is refused', (text, rule) => expect(parseRanges(text).message).toContain(rule));

  test('no text throws, and what is accepted reads back the same', () => {
    const range = fc.tuple(fc.oneof(fc.ipV4Extended(), fc.ipV6()), fc.nat(130)).map((parts) => parts.join('/'));
    fc.assert(
      fc.property(fc.array(fc.oneof(range, range, fc.string()), { maxLength: 2 }), (words) => {
        const ranges = parseRanges(words.join());
        if (Array.isArray(ranges)) expect(parseRanges(ranges.join())).toEqual(ranges);
        else expect(ranges.message).toMatch(/^service-cidr is /);
      }),
      { numRuns: 500 },
    );
  });

  test("a range is kept clear of the CNI's", () => {
    const machine = new MemoryMachine();
    machine.writeFile('/etc/cni/net.d/10-a.conflist', '{"ipam":{"ranges":[[{"subnet" : "10.1.4.0/24"}]]}}', 0o644);
    expect(firstClash([DEFAULT], cniNetworks(machine))).toBeUndefined();
    expect(firstClash(['10.0.0.0/12'], cniNetworks(machine))).toBe(
      '10.0.0.0/12 overlaps the pod network (10.1.4.0/24)',
    );
  });
});

describe('the stages', () => {
  test.each([
    [DEFAULT, '10.152.182.0/23', 29, 'certificates flags'],
    ['10.152.182.0/24', '10.152.182.0/23', 29, 'flags'],
    [DEFAULT, `${DEFAULT},fd00::/112`, 29, 'certificates flags'],
    [DEFAULT, '10.152.182.0/23', 34, 'certificates open flags close'],
    [DEFAULT, `${DEFAULT},10.96.0.0/24`, 33, 'open'],
    [`${DEFAULT},10.96.0.0/24`, `${DEFAULT},10.96.0.0/16`, 34, 'open close'],
    [`${DEFAULT},10.96.0.0/24`, DEFAULT, 34, 'open services close'],
    [`${DEFAULT},10.96.0.0/24`, `10.96.0.0/24,${DEFAULT}`, 34, 'certificates open flags services close'],
    [DEFAULT, '10.152.183.0/25', 34, 'open flags services close'],
  ])('from %s to %s on 1.%i: %s', (from, to, minor, expected) => {
    const seen = [];
    let state = stages.beginChange(stages.firstNetwork(from.split(',')), to.split(','), minor);
    for (; state.change; state = stages.nextStage(state, state.change)) {
      seen.push(state.change.stage);
      const { apiAddresses } = stages.networkOf(state);
      for (const ranges of [from, to]) expect(apiAddresses).toContain(apiAddressOf(ranges.split(',')[0]));
    }
    expect([seen.join(' '), state.ranges.join()]).toEqual([expected, to]);
  });
});

describe('a move', () => {
  const service = (title: string, ...clusterIPs: string[]) => {
    const [namespace, name] = title.split('/');
    return { apiVersion: 'v1', kind: 'Service', metadata: { namespace, name }, spec: { clusterIPs } };
  };
  const api = service('default/kubernetes', '10.152.182.1');

  test("takes whoever has the API's new address first, and spares what the new range offers", () => {
    const services = [
      service('a/edge', '10.152.183.0'),
      service('a/inside', '10.152.183.9'),
      service('a/own-range', '10.7.0.9'),
      service('a/headless', 'None'),
      api,
      service('a/squatter', '10.152.183.1'),
    ];
    const affected = affectedServices(services, { from: ['10.152.182.0/23'], to: [DEFAULT] });
    expect(affected.map(titleOf)).toEqual(['a/squatter', 'default/kubernetes', 'a/edge']);
    expect([offers(DEFAULT, '10.152.183.255'), offers('fd00::/120', 'fd00::ff')]).toEqual([false, true]);
  });

  test('is refused when the Services do not fit, or lose their family', () => {
    const many = Array.from({ length: 15 }, (_, index) => service(`a/s${index}`, `10.152.183.${index + 1}`));
    expect(misfit(many.slice(1), { from: [DEFAULT], to: ['10.96.0.0/28'] })).toBeUndefined();
    expect(misfit(many, { from: [DEFAULT], to: ['10.96.0.0/28'] })).toMatch(/^15 Services need an IPv4.* 14$/);
    expect(misfit([service('a/b', 'fd00::9')], { from: [DEFAULT, 'fd00::/112'], to: [DEFAULT] })).toMatch(/IPv6.* 0$/);
  });

  test('keeps the first address of a Service whose second moves', () => {
    const move = { from: [DEFAULT, 'fd00::/112'], to: [DEFAULT, 'fd01::/112'] };
    const { spec } = restored(parked(service('a/b', '10.152.183.9', 'fd00::9')), move, undefined, 0);
    expect(spec.clusterIPs).toEqual(['10.152.183.9']);
  });

  test("back to the first range drops that address from the former ones, and keeps the operator's own", () => {
    const there = { from: ['10.152.182.0/23'], to: ['10.96.0.0/24'] };
    const away = restored(parked({ ...api, spec: { ...api.spec, externalIPs: ['192.0.2.1'] } }), there, '10.96.0.1', 0);
    expect(away.spec.externalIPs).toEqual(['192.0.2.1', '10.152.182.1']);
    const back = restored(parked(away), { from: there.to, to: there.from }, '10.152.182.1', 0);
    expect(back.spec.externalIPs).toEqual(['192.0.2.1', '10.96.0.1']);
  });

  test("keeps another charm's DNS Service answering where pods ask", () => {
    const move = { from: [DEFAULT], to: ['10.96.0.0/24'], resolver: '10.152.183.53' };
    const externalIPs = (address: string) =>
      restored(parked(service('a/b', address)), move, undefined, 0).spec.externalIPs;
    expect([externalIPs('10.152.183.53'), externalIPs('10.152.183.54')]).toEqual([['10.152.183.53'], undefined]);
  });

  test.each(['{', 'null', '{"version":2,"spec":{}}'])('leaves a Service alone whose annotation is %s', (text) => {
    const odd = parked(service('a/b', '10.152.183.9'));
    odd.metadata.annotations['charmkit.io/moving'] = text;
    expect(affectedServices([odd], { from: [DEFAULT], to: ['10.96.0.0/24'] })).toEqual([]);
  });
});
