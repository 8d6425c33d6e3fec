AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: feedmill - feeds in, clean full text out

Parameters:
  FeedUrls:
    Type: String
    Default: ""
    MaxLength: 3000 # A function's environment holds 4 KB in all.
    AllowedPattern: '^$|^\s*(page\+)?https?://[\s\S]+$'
    ConstraintDescription: must be http(s) URLs, separated by commas or spaces
    Description: The first feeds, separated by commas or spaces. Each is subscribed once.
  AlarmEmail:
    Type: String
    Default: ""
    Description: An address to subscribe to the alarm topic.
  TextFormat:
    Type: String
    Default: text
    AllowedValues: [text, markdown]
    Description: markdown keeps headings, links and code fences.
  MinChars:
    Type: Number
    Default: 300
    MinValue: 0
    Description: A page with less text than this fails.
  MaxRetries:
    Type: String
    Default: ""
    AllowedPattern: '^\d*$'
    ConstraintDescription: must be a whole number, or empty
    Description: Tries at one page. 0 means no limit. If empty, 3, and more for a cause that may pass.
  RetryBackoffMinutes:
    Type: Number
    Default: 30
    MinValue: 0
    Description: The wait after a page's first failure. It doubles with each further one.
  Days:
    Type: String
    Default: ""
    AllowedPattern: '^$|^[1-9]\d*$'
    ConstraintDescription: must be a whole number from 1, or empty
    Description: A crawl leaves out items older than this. If empty, it takes any age.
  MaxItemsPerFeed:
    Type: Number
    Default: 15
    MinValue: 1
    Description: How many items a feed's first crawl takes, and how many its markdown holds.
  MaxBodyChars:
    Type: Number
    Default: 8000
    MinValue: 1
    Description: How much of each item the markdown holds.
  IgnoreRobots:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: Fetch pages that robots.txt forbids.
  AllowPrivateHosts:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: Let feeds, links and redirects reach private, loopback and link-local addresses.
  CrawlRetentionDays:
    Type: Number
    Default: 30
    MinValue: 0
    Description: How long markdown and manifests stay in the bucket. 0 means for ever.
  TextRetentionDays:
    Type: Number
    Default: 0
    MinValue: 0
    Description: How long a new entry and its text stay in the table. 0 means for ever.
  LogRetentionDays:
    Type: Number
    Default: 30
    AllowedValues: [1, 3, 7, 14, 30, 60, 90, 180, 365]
    Description: How long logs are kept.
  # With dispatch and the archive, these fit the 10 functions at once that a new account may run.
  CrawlConcurrency:
    Type: Number
    Default: 4
    MinValue: 2
    MaxValue: 1000
    Description: The most crawl functions that the queue runs at once.
  FulltextConcurrency:
    Type: Number
    Default: 4
    MinValue: 2
    MaxValue: 1000
    Description: The most fulltext functions that run at once.
  EnableDashboard:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: Create a CloudWatch dashboard.
  EnableEvents:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: Put an event on the default EventBridge bus for each ready text.
  EnableArchive:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: Keep every text in the bucket as gzipped JSON lines, with a Glue table for Athena.

Conditions:
  HasEvents: !Equals [!Ref EnableEvents, "true"]
  HasArchive: !Equals [!Ref EnableArchive, "true"]
  HasAlarmEmail: !Not [!Equals [!Ref AlarmEmail, ""]]
  HasDashboard: !Equals [!Ref EnableDashboard, "true"]
  ExpiresCrawls: !Not [!Equals [!Ref CrawlRetentionDays, 0]]

Globals:
  Function:
    Runtime: python3.13
    Architectures: [x86_64]
    Handler: app.handler
    Layers: [!Ref FeedmillLayer]
    Environment:
      Variables:
        TABLE_NAME: !Ref Table
        BUCKET_NAME: !Ref Bucket
        FEED_QUEUE_URL: !Ref FeedQueue
        ENTRY_QUEUE_URL: !Ref EntryQueue
        ALLOW_PRIVATE_HOSTS: !Ref AllowPrivateHosts
        POWERTOOLS_SERVICE_NAME: !Ref AWS::StackName

Resources:
  # Storage

  Table:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - { AttributeName: pk, AttributeType: S }
        - { AttributeName: sk, AttributeType: S }
        - { AttributeName: due_shard, AttributeType: S }
        - { AttributeName: due_at, AttributeType: S }
        - { AttributeName: changed_shard, AttributeType: S }
        - { AttributeName: changed_at, AttributeType: S }
      KeySchema:
        - { AttributeName: pk, KeyType: HASH }
        - { AttributeName: sk, KeyType: RANGE }
      GlobalSecondaryIndexes:
        - IndexName: due
          KeySchema:
            - { AttributeName: due_shard, KeyType: HASH }
            - { AttributeName: due_at, KeyType: RANGE }
          Projection:
            ProjectionType: INCLUDE
            NonKeyAttributes: [site, sends]
        - IndexName: changed
          KeySchema:
            - { AttributeName: changed_shard, KeyType: HASH }
            - { AttributeName: changed_at, KeyType: RANGE }
          Projection:
            ProjectionType: ALL
      TimeToLiveSpecification:
        AttributeName: ttl
        Enabled: true
      StreamSpecification:
        StreamViewType: NEW_AND_OLD_IMAGES
      PointInTimeRecoverySpecification:
        PointInTimeRecoveryEnabled: true
      SSESpecification:
        # Still encrypted, with a key that AWS owns. `true` needs a KMS key that a new account may not have yet.
        # CloudFormation changes this in place, but an update that removes it can fail.
        SSEEnabled: false

  Bucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - ServerSideEncryptionByDefault:
              SSEAlgorithm: AES256
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      OwnershipControls:
        Rules:
          - ObjectOwnership: BucketOwnerEnforced
      LifecycleConfiguration: # None for entries/, whose objects dispatch removes once their entry has expired.
        Rules:
          - Id: robots
            Status: Enabled
            Prefix: robots/
            ExpirationInDays: 2
          - !If
            - ExpiresCrawls
            - Id: crawls
              Status: Enabled
              Prefix: crawls/
              ExpirationInDays: !Ref CrawlRetentionDays
            - !Ref AWS::NoValue

  BucketPolicy:
    Type: AWS::S3::BucketPolicy
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Bucket: !Ref Bucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: TlsOnly
            Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt Bucket.Arn, !Sub "${Bucket.Arn}/*"]
            Condition:
              Bool:
                aws:SecureTransport: "false"

  # Queues. A message's group is its site, so one function at a time visits a site.
  # Each visibility timeout is six times its function's timeout, as Lambda advises.

  FeedQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-feeds.fifo
      FifoQueue: true
      ContentBasedDeduplication: true # For users' own calls. The functions give each message an id.
      DeduplicationScope: messageGroup
      FifoThroughputLimit: perMessageGroupId
      SqsManagedSseEnabled: true
      VisibilityTimeout: 1800
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt FeedDeadLetterQueue.Arn
        maxReceiveCount: 5

  FeedDeadLetterQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-feeds-dead.fifo
      FifoQueue: true
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  EntryQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-entries.fifo
      FifoQueue: true
      DeduplicationScope: messageGroup
      FifoThroughputLimit: perMessageGroupId
      SqsManagedSseEnabled: true
      VisibilityTimeout: 900
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt EntryDeadLetterQueue.Arn
        maxReceiveCount: 5

  EntryDeadLetterQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-entries-dead.fifo
      FifoQueue: true
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  # Functions

  FeedmillLayer:
    Type: AWS::Serverless::LayerVersion
    Properties:
      Description: The feedmill library and its locked dependencies
      ContentUri: layers/feedmill
      CompatibleRuntimes: [python3.13]
      CompatibleArchitectures: [x86_64]
      RetentionPolicy: Delete
    Metadata:
      BuildMethod: makefile
      BuildArchitecture: x86_64
      ProjectRootDirectory: shared # SAM copies this folder, and the repository's root holds virtual environments.
      ContextPath: layers/feedmill
      WorkingDirectory: layers/feedmill

  DispatchFunction:
    Type: AWS::Serverless::Function
    # Work starts last, so that a failed first deploy finds the bucket empty and can delete it.
    DependsOn: [BucketPolicy, CrawlFunction, FulltextFunction, SilenceAlarm]
    Properties:
      Description: Queues the feeds and entries that are due
      CodeUri: functions/dispatch
      Role: !GetAtt DispatchRole.Arn
      MemorySize: 512
      Timeout: 240
      LoggingConfig:
        LogFormat: JSON
        LogGroup: !Ref DispatchLogs
      Environment:
        Variables:
          FEED_URLS: !Ref FeedUrls
          TEXT_RETENTION_DAYS: !Ref TextRetentionDays
      Events:
        Tick:
          Type: ScheduleV2
          Properties:
            Name: !Sub ${AWS::StackName}-tick # SAM's own name for it would clash with a second stack's.
            ScheduleExpression: rate(5 minutes)

  CrawlFunction:
    Type: AWS::Serverless::Function
    Properties:
      Description: Polls feeds, writes markdown and a manifest, and queues new entries
      CodeUri: functions/crawl
      Role: !GetAtt CrawlRole.Arn
      MemorySize: 768
      Timeout: 300
      LoggingConfig:
        LogFormat: JSON
        LogGroup: !Ref CrawlLogs
      Environment:
        Variables:
          FEED_DEAD_LETTER_QUEUE_URL: !Ref FeedDeadLetterQueue
          TEXT_RETENTION_DAYS: !Ref TextRetentionDays
          DAYS: !Ref Days
          MAX_ITEMS_PER_FEED: !Ref MaxItemsPerFeed
          MAX_BODY_CHARS: !Ref MaxBodyChars
          IGNORE_ROBOTS: !Ref IgnoreRobots
      Events:
        Feeds:
          Type: SQS
          Properties:
            Queue: !GetAtt FeedQueue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig:
              MaximumConcurrency: !Ref CrawlConcurrency

  FulltextFunction:
    Type: AWS::Serverless::Function
    Properties:
      Description: Fetches entries' pages and stores their text
      CodeUri: functions/fulltext
      Role: !GetAtt FulltextRole.Arn
      MemorySize: 768
      Timeout: 150
      LoggingConfig:
        LogFormat: JSON
        LogGroup: !Ref FulltextLogs
      Environment:
        Variables:
          ENTRY_DEAD_LETTER_QUEUE_URL: !Ref EntryDeadLetterQueue
          ENABLE_EVENTS: !Ref EnableEvents
          TEXT_FORMAT: !Ref TextFormat
          MIN_CHARS: !Ref MinChars
          MAX_RETRIES: !Ref MaxRetries
          RETRY_BACKOFF_MINUTES: !Ref RetryBackoffMinutes
          IGNORE_ROBOTS: !Ref IgnoreRobots
      Events:
        Entries:
          Type: SQS
          Properties:
            Queue: !GetAtt EntryQueue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig:
              MaximumConcurrency: !Ref FulltextConcurrency

  DispatchLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}/dispatch
      RetentionInDays: !Ref LogRetentionDays

  CrawlLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}/crawl
      RetentionInDays: !Ref LogRetentionDays

  FulltextLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}/fulltext
      RetentionInDays: !Ref LogRetentionDays

  # Roles

  DispatchRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: { Service: lambda.amazonaws.com }
            Action: sts:AssumeRole
      Policies:
        - PolicyName: dispatch
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: dynamodb:Query
                Resource: !Sub ${Table.Arn}/index/due
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:BatchGetItem, dynamodb:PutItem, dynamodb:UpdateItem]
                Resource: !GetAtt Table.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: !GetAtt FeedQueue.Arn
              - Effect: Allow
                Action: [sqs:SendMessage, sqs:GetQueueAttributes]
                Resource: !GetAtt EntryQueue.Arn
              - Effect: Allow
                Action: s3:ListBucket
                Resource: !GetAtt Bucket.Arn
              - Effect: Allow
                Action: s3:DeleteObject # For what an expired entry leaves.
                Resource: !Sub ${Bucket.Arn}/entries/*
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt DispatchLogs.Arn

  CrawlRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: { Service: lambda.amazonaws.com }
            Action: sts:AssumeRole
      Policies:
        - PolicyName: crawl
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:BatchGetItem, dynamodb:Query, dynamodb:PutItem, dynamodb:UpdateItem]
                Resource: !GetAtt Table.Arn
              - Effect: Allow
                Action: [s3:GetObject, s3:PutObject]
                Resource:
                  - !Sub ${Bucket.Arn}/crawls/*
                  - !Sub ${Bucket.Arn}/entries/*
                  - !Sub ${Bucket.Arn}/memory/*
                  - !Sub ${Bucket.Arn}/robots/*
              - Effect: Allow
                Action: s3:ListBucket # Without it, S3 answers 403 for a key that is not there.
                Resource: !GetAtt Bucket.Arn
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:ChangeMessageVisibility, sqs:GetQueueAttributes]
                Resource: !GetAtt FeedQueue.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: !GetAtt FeedDeadLetterQueue.Arn
              - Effect: Allow
                Action: ssm:GetParameters
                Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/feedmill/${AWS::StackName}/*
              - Effect: Allow
                Action: [sqs:SendMessage, sqs:GetQueueAttributes]
                Resource: !GetAtt EntryQueue.Arn
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt CrawlLogs.Arn

  FulltextRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: { Service: lambda.amazonaws.com }
            Action: sts:AssumeRole
      Policies:
        - PolicyName: fulltext
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:Query, dynamodb:PutItem, dynamodb:UpdateItem, dynamodb:DeleteItem]
                Resource: !GetAtt Table.Arn
              - Effect: Allow
                Action: [s3:GetObject, s3:PutObject]
                Resource: [!Sub "${Bucket.Arn}/entries/*", !Sub "${Bucket.Arn}/robots/*"]
              - Effect: Allow
                Action: s3:DeleteObject # For a large message, once it is delivered.
                Resource: !Sub ${Bucket.Arn}/entries/*
              - Effect: Allow
                Action: s3:ListBucket # Without it, S3 answers 403 for a key that is not there.
                Resource: !GetAtt Bucket.Arn
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:ChangeMessageVisibility, sqs:GetQueueAttributes]
                Resource: !GetAtt EntryQueue.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt EntryQueue.Arn, !GetAtt EntryDeadLetterQueue.Arn]
              - Effect: Allow
                Action: ssm:GetParameters
                Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/feedmill/${AWS::StackName}/*
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt FulltextLogs.Arn

  # Alarms. docs/runbook.md says what to do about each.

  # Not encrypted: CloudWatch cannot publish through the AWS-managed key, and an alarm holds no data of yours.
  AlarmTopic:
    Type: AWS::SNS::Topic
    Properties:
      DisplayName: feedmill alarms

  AlarmSubscription:
    Type: AWS::SNS::Subscription
    Condition: HasAlarmEmail
    Properties:
      TopicArn: !Ref AlarmTopic
      Protocol: email
      Endpoint: !Ref AlarmEmail

  FeedDeadLetterAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The crawl function could not read a message, or has failed five times on one.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{ Name: QueueName, Value: !GetAtt FeedDeadLetterQueue.QueueName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: ignore
      AlarmActions: [!Ref AlarmTopic]

  FeedBacklogAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Queued feeds have waited for over an hour.
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{ Name: QueueName, Value: !GetAtt FeedQueue.QueueName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 3
      ComparisonOperator: GreaterThanThreshold
      Threshold: 3600
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  EntryDeadLetterAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The fulltext function could not read a message, or has failed five times on one.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{ Name: QueueName, Value: !GetAtt EntryDeadLetterQueue.QueueName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: ignore
      AlarmActions: [!Ref AlarmTopic]

  EntryBacklogAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Queued entries have waited for over an hour.
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{ Name: QueueName, Value: !GetAtt EntryQueue.QueueName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 3
      ComparisonOperator: GreaterThanThreshold
      Threshold: 3600
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  FeedFailureAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Over half of the polls failed, in two of the last three hours.
      Metrics:
        - Id: share
          Expression: IF(tried >= 10, failed / tried, 0)
        - Id: tried
          ReturnData: false
          MetricStat:
            Stat: Sum
            Period: 3600
            Metric:
              Namespace: feedmill
              MetricName: FeedsPolled
              Dimensions: [{ Name: service, Value: !Ref AWS::StackName }]
        - Id: failed
          ReturnData: false
          MetricStat:
            Stat: Sum
            Period: 3600
            Metric:
              Namespace: feedmill
              MetricName: FeedsFailed
              Dimensions: [{ Name: service, Value: !Ref AWS::StackName }]
      EvaluationPeriods: 3
      DatapointsToAlarm: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0.5
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  EntryFailureAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Over half of the tries at entries' text failed, in two of the last three hours.
      Metrics:
        - Id: share
          Expression: IF(tried >= 10, failed / tried, 0)
        - Id: tried
          ReturnData: false
          MetricStat:
            Stat: Sum
            Period: 3600
            Metric:
              Namespace: feedmill
              MetricName: EntriesTried
              Dimensions: [{ Name: service, Value: !Ref AWS::StackName }]
        - Id: failed
          ReturnData: false
          MetricStat:
            Stat: Sum
            Period: 3600
            Metric:
              Namespace: feedmill
              MetricName: EntriesFailed
              Dimensions: [{ Name: service, Value: !Ref AWS::StackName }]
      EvaluationPeriods: 3
      DatapointsToAlarm: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0.5
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  OverdueAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Work that was due six hours ago has not been queued.
      Namespace: feedmill
      MetricName: OverdueSeconds
      Dimensions: [{ Name: service, Value: !Ref AWS::StackName }]
      Statistic: Minimum
      Period: 1800
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 21600
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  SilenceAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The dispatch function has not finished a run for half an hour.
      Namespace: feedmill
      MetricName: OverdueSeconds
      Dimensions: [{ Name: service, Value: !Ref AWS::StackName }]
      Statistic: SampleCount
      Period: 600
      EvaluationPeriods: 3
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching
      AlarmActions: [!Ref AlarmTopic]

  # Events, if EnableEvents is true

  EventsPolicy:
    Type: AWS::IAM::RolePolicy
    Condition: HasEvents
    Properties:
      RoleName: !Ref FulltextRole
      PolicyName: events
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: events:PutEvents
            Resource: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/default
            Condition:
              StringEquals:
                events:source: feedmill

  EventsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasEvents
    Properties:
      AlarmDescription: EventBridge has refused events for half an hour.
      Namespace: feedmill
      MetricName: EventsFailed
      Dimensions: [{ Name: service, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 900
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]

  # The archive, if EnableArchive is true. It shares the role and the log of dispatch, which never reads a page either.

  ArchiveFunction:
    Type: AWS::Serverless::Function
    Condition: HasArchive
    DependsOn: ArchivePolicy
    Properties:
      Description: Adds new texts to the archive in the bucket
      CodeUri: functions/archive
      Role: !GetAtt DispatchRole.Arn
      MemorySize: 1024
      Timeout: 900
      LoggingConfig:
        LogFormat: JSON
        LogGroup: !Ref DispatchLogs
      Events:
        Hour:
          Type: ScheduleV2
          Properties:
            Name: !Sub ${AWS::StackName}-hour
            ScheduleExpression: rate(1 hour)

  ArchivePolicy:
    Type: AWS::IAM::RolePolicy
    Condition: HasArchive
    Properties:
      RoleName: !Ref DispatchRole
      PolicyName: archive
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: dynamodb:Query
            Resource: [!GetAtt Table.Arn, !Sub "${Table.Arn}/index/changed"]
          - Effect: Allow
            Action: s3:GetObject
            Resource: !Sub ${Bucket.Arn}/entries/*
          - Effect: Allow
            Action: s3:PutObject
            Resource: !Sub ${Bucket.Arn}/archive/*

  ArchiveDatabase:
    Type: AWS::Glue::Database
    Condition: HasArchive
    Properties:
      CatalogId: !Ref AWS::AccountId
      DatabaseInput:
        # Glue wants lower case, which a stack's name need not be. The first part of the stack's id is.
        Name: !Sub
          - feedmill_${Id}
          - Id: !Select [0, !Split ["-", !Select [2, !Split ["/", !Ref AWS::StackId]]]]
        Description: !Sub The archive of the stack ${AWS::StackName}

  ArchiveTable:
    Type: AWS::Glue::Table
    Condition: HasArchive
    Properties:
      CatalogId: !Ref AWS::AccountId
      DatabaseName: !Ref ArchiveDatabase
      TableInput:
        Name: entries
        TableType: EXTERNAL_TABLE
        PartitionKeys: [{ Name: day, Type: string }]
        Parameters: # Athena works out the days' folders, so no partition has to be added.
          classification: json
          compressionType: gzip
          projection.enabled: "true"
          projection.day.type: date
          projection.day.format: yyyy-MM-dd
          projection.day.range: 2026-01-01,NOW
        StorageDescriptor:
          Location: !Sub s3://${Bucket}/archive/
          InputFormat: org.apache.hadoop.mapred.TextInputFormat
          OutputFormat: org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat
          SerdeInfo:
            SerializationLibrary: org.openx.data.jsonserde.JsonSerDe
          Columns:
            - { Name: id, Type: string }
            - { Name: key, Type: string }
            - { Name: title, Type: string }
            - { Name: url, Type: string }
            - { Name: feeds, Type: "array<struct<name:string,url:string,domain:string,folders:array<string>>>" }
            - { Name: author, Type: string }
            - { Name: published_at, Type: string }
            - { Name: got_at, Type: string }
            - { Name: language, Type: string }
            - { Name: categories, Type: array<string> }
            - { Name: enclosure_url, Type: string }
            - { Name: status, Type: string }
            - { Name: partial, Type: boolean }
            - { Name: final_url, Type: string }
            - { Name: content_hash, Type: string }
            - { Name: revision, Type: int }
            - { Name: revised_at, Type: string }
            - { Name: error, Type: string }
            - { Name: summary, Type: string }
            - { Name: text, Type: string }
            - { Name: commentary, Type: string }
            - { Name: commentary_author, Type: string }

  ArchiveAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasArchive
    Properties:
      AlarmDescription: The archive function has not finished a run for three hours.
      Namespace: feedmill
      MetricName: EntriesArchived
      Dimensions: [{ Name: service, Value: !Ref AWS::StackName }]
      Statistic: SampleCount
      Period: 3600
      EvaluationPeriods: 3
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching
      AlarmActions: [!Ref AlarmTopic]

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Condition: HasDashboard
    Properties:
      DashboardName: !Sub ${AWS::StackName}-${AWS::Region}
      DashboardBody: !Sub |
        {"widgets": [
          {"type": "metric", "width": 12, "properties": {
            "title": "Feeds", "region": "${AWS::Region}", "stat": "Sum", "period": 3600, "metrics": [
              ["feedmill", "FeedsPolled", "service", "${AWS::StackName}"],
              ["feedmill", "FeedsFailed", "service", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 12, "properties": {
            "title": "Entries", "region": "${AWS::Region}", "stat": "Sum", "period": 3600, "metrics": [
              ["feedmill", "EntriesFound", "service", "${AWS::StackName}"],
              ["feedmill", "EntriesTried", "service", "${AWS::StackName}"],
              ["feedmill", "EntriesFailed", "service", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 12, "properties": {
            "title": "Messages waiting", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${FeedQueue.QueueName}"],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${EntryQueue.QueueName}"],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${FeedDeadLetterQueue.QueueName}"],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${EntryDeadLetterQueue.QueueName}"]]}},
          {"type": "metric", "width": 12, "properties": {
            "title": "Seconds behind", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
              ["feedmill", "OverdueSeconds", "service", "${AWS::StackName}"],
              ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${FeedQueue.QueueName}"],
              ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${EntryQueue.QueueName}"]]}},
          {"type": "metric", "width": 12, "properties": {
            "title": "Function errors", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
              ["AWS/Lambda", "Errors", "FunctionName", "${DispatchFunction}"],
              ["AWS/Lambda", "Errors", "FunctionName", "${CrawlFunction}"],
              ["AWS/Lambda", "Errors", "FunctionName", "${FulltextFunction}"]]}},
          {"type": "metric", "width": 12, "properties": {
            "title": "Function duration", "region": "${AWS::Region}", "stat": "p95", "metrics": [
              ["AWS/Lambda", "Duration", "FunctionName", "${DispatchFunction}"],
              ["AWS/Lambda", "Duration", "FunctionName", "${CrawlFunction}"],
              ["AWS/Lambda", "Duration", "FunctionName", "${FulltextFunction}"]]}}
        ]}

Outputs:
  TableName:
    Value: !Ref Table
  TableStreamArn:
    Value: !GetAtt Table.StreamArn
  BucketName:
    Value: !Ref Bucket
  FeedQueueUrl:
    Value: !Ref FeedQueue
  FeedDeadLetterQueueUrl:
    Value: !Ref FeedDeadLetterQueue
  EntryQueueUrl:
    Value: !Ref EntryQueue
  EntryDeadLetterQueueUrl:
    Value: !Ref EntryDeadLetterQueue
  LayerArn:
    Value: !Ref FeedmillLayer
  DispatchFunctionName:
    Value: !Ref DispatchFunction
  DispatchRoleArn:
    Value: !GetAtt DispatchRole.Arn
  DispatchLogGroupName:
    Value: !Ref DispatchLogs
  CrawlFunctionName:
    Value: !Ref CrawlFunction
  CrawlRoleArn:
    Value: !GetAtt CrawlRole.Arn
  CrawlLogGroupName:
    Value: !Ref CrawlLogs
  FulltextFunctionName:
    Value: !Ref FulltextFunction
  FulltextRoleArn:
    Value: !GetAtt FulltextRole.Arn
  FulltextLogGroupName:
    Value: !Ref FulltextLogs
  AlarmTopicArn:
    Value: !Ref AlarmTopic
  ArchiveDatabaseName:
    Condition: HasArchive
    Value: !Ref ArchiveDatabase
  ArchiveFunctionName:
    Condition: HasArchive
    Value: !Ref ArchiveFunction
  DashboardName:
    Condition: HasDashboard
    Value: !Ref Dashboard
