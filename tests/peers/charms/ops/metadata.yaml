name: ops-peer
summary: A small charm on ops
description: Trades a note and a secret with a TypeScript charm.
requires:
  exchange:
    interface: exchange
