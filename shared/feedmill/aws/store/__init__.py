"""The stages' storage, in DynamoDB and S3."""
