push logs '{"message": "payment timed out, retrying"}'
push edits '{"city": "Cork"}'
