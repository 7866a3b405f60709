name: reactive-peer
summary: A small charm on charms.reactive
description: Trades a note and a secret with a TypeScript charm.
requires:
  exchange:
    interface: exchange
