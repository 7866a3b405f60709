send:
  description: Sends one command to each server, the primary first.
  params:
    command: { type: string }
