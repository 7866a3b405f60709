heard:
  description: Shows what came.
