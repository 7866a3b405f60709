name: redis-client
summary: An ops charm that uses Redis
description: Asks for a database with the data platform's library, and sends commands over TLS.
requires:
  database:
    interface: database
