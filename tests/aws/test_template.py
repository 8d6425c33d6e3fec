import fnmatch
import json
import re
import subprocess
import sys
from datetime import timedelta
from unittest.mock import Mock

import boto3
import pytest

from dev.template import FUNCTIONS, QUEUES, ROOT, properties, read_template
from feedmill.aws.config import read_config
from feedmill.aws.queues import Queue
from feedmill.aws.services import forget_rules
from feedmill.aws.store import due
from feedmill.aws.telemetry import Metric
from feedmill.rules.lookup import Rules
from feedmill.settings import CrawlSettings, TextSettings, WebSettings
from support.sites import Answer, redirect
from support.stack import Context, deployed, record, refusal
from support.writing import item, publish, rss

PLACE = "us-east-1:123456789012"
RESOURCES = read_template()["Resources"]
# Lambda makes these calls with the function's role, and S3 asks for ListBucket before it admits that a key is missing.
ASKED_BY_AWS = {
    "logs:CreateLogStream",
    "logs:PutLogEvents",
    "sqs:ReceiveMessage",
    "sqs:DeleteMessage",
    "sqs:GetQueueAttributes",
    "s3:ListBucket",
}


def of_type(kind):
    return {name: resource for name, resource in RESOURCES.items() if resource["Type"] == kind}


def needed(call):
    """The IAM action and resource that AWS checks for a call."""
    request = call.request
    if call.service == "ssm":
        return f"ssm:{call.operation}", f"arn:aws:ssm:{PLACE}:parameter{request['Names'][0]}"
    if call.service == "events":
        return f"events:{call.operation}", f"arn:aws:events:{PLACE}:event-bus/default"
    if call.operation == "TransactWriteItems":  # It needs the actions of its parts, which are also used singly.
        return "dynamodb:PutItem", f"arn:aws:dynamodb:{PLACE}:table/{request['TransactItems'][1]['Put']['TableName']}"
    if call.operation == "ListObjectsV2":
        return "s3:ListBucket", f"arn:aws:s3:::{request['Bucket']}"
    if call.service == "s3":
        return f"s3:{call.operation}", f"arn:aws:s3:::{request['Bucket']}/{request['Key']}"
    if call.service == "sqs":
        queue = request["QueueUrl"].rpartition("/")[2]
        return f"sqs:{call.operation.removesuffix('Batch')}", f"arn:aws:sqs:{PLACE}:{queue}"
    (table,) = request.get("RequestItems") or [request["TableName"]]
    index = f"/index/{request['IndexName']}" if "IndexName" in request else ""
    return f"dynamodb:{call.operation}", f"arn:aws:dynamodb:{PLACE}:table/{table}{index}"


def granted(aws, function):
    """The pairs of action and resource that the function's role allows."""
    arns = {
        "Table": f"arn:aws:dynamodb:{PLACE}:table/{aws.config.table.name}",
        "Bucket": f"arn:aws:s3:::{aws.config.bucket.name}",
        "FeedQueue": f"arn:aws:sqs:{PLACE}:{aws.name}-feeds.fifo",
        "EntryQueue": f"arn:aws:sqs:{PLACE}:{aws.name}-entries.fifo",
        "FeedDeadLetterQueue": f"arn:aws:sqs:{PLACE}:{aws.name}-feeds-dead.fifo",
        "EntryDeadLetterQueue": f"arn:aws:sqs:{PLACE}:{aws.name}-entries-dead.fifo",
        f"{function.capitalize()}Logs": "its own logs",
        **dict(zip(["AWS::Region", "AWS::AccountId"], PLACE.split(":"), strict=True)),
        "AWS::Partition": "aws",
        "AWS::StackName": aws.name,
    }

    def arn(resource):
        text = resource.get("Fn::Sub") or "${" + ".".join(resource["Fn::GetAtt"]) + "}"
        return re.sub(r"\$\{([\w:]+)(?:\.Arn)?}", lambda found: arns[found[1]], text)

    def listed(value):
        return value if isinstance(value, list) else [value]

    role = properties(function)["Role"]["Fn::GetAtt"][0]
    added = [each["Properties"] for each in of_type("AWS::IAM::RolePolicy").values()]
    policies = RESOURCES[role]["Properties"]["Policies"] + [each for each in added if each["RoleName"]["Ref"] == role]
    return {
        (action, arn(resource))
        for policy in policies
        for statement in policy["PolicyDocument"]["Statement"]
        for action in listed(statement["Action"])
        for resource in listed(statement["Resource"])
    }


def use_every_feature(aws, site, monkeypatch):
    monkeypatch.setattr("feedmill.aws.store.bucket.MAX_INLINE_BYTES", 0)
    monkeypatch.setattr("feedmill.aws.store.keys.MAX_INLINE_BYTES", 0)
    monkeypatch.setattr("feedmill.aws.store.deliveries._MAX_INLINE_BYTES", 1)
    monkeypatch.setattr("feedmill.aws.queues._SITE_SHARE_WHEN_DEEP", 1)
    # Two entries that give one unrelated text both lose it, which deletes the first one's.
    walls = [item(title, site.put(f"/{title}", f"<p>{'Nothing to see. ' * 400}</p>")) for title in ("Alpha", "Omega")]
    site.put("/old.xml", redirect(site.put("/walls.xml", rss(*walls)), 301))
    hook = f'name = "hook"\nto = "{site.put("/hook", "")}"\nsecret = "${{KEY}}"\nfeed = "{site.url("/other.xml")}"'
    monkeypatch.setattr("feedmill.aws.store.sweep._LEAST_AGE", timedelta(0))
    aws.config.bucket.write(f"entries/{'0' * 24}/item", b"of an entry that has expired")
    aws.push(f"[[deliver]]\n{hook}", KEY="a secret")
    aws.tick()
    for function in QUEUES:
        forget_rules()
        aws.deliver(function, [record("{")])
        with monkeypatch.context() as patched:
            patched.setattr(Queue, "send", Mock(side_effect=refusal()))
            aws.deliver(function, [record("{")])
    aws.crawl(publish(site, "a", "b"))
    aws.crawl(site.url("/feed.xml"), snapshot=True)
    aws.deliver("fulltext", aws.take("fulltext"), Context(1))
    aws.tick()
    aws.crawl(publish(site, "c", "a", "b"), publish(site, "a", path="/other.xml"))
    aws.drain()
    aws.invoke("archive", {})


def test_each_role_allows_the_calls_that_its_function_makes_and_no_other_action(site, wire, monkeypatch):
    made = {function: set() for function in FUNCTIONS}

    def note(call, send):
        if aws.running:
            made[aws.running.replace("archive", "dispatch")].add(needed(call))
        return send()

    options = {"EnableEvents": "true", "EnableArchive": "true", "TextRetentionDays": 10}
    with deployed(FeedUrls=site.url("/old.xml"), **options) as aws:
        wire.answer = note
        use_every_feature(aws, site, monkeypatch)
        for function, calls in made.items():
            grants = granted(aws, function)
            refused = {
                (action, arn)
                for action, arn in calls
                if not any(action == allowed and fnmatch.fnmatch(arn, pattern) for allowed, pattern in grants)
            }
            assert refused == set()
            assert {action for action, _ in grants} - {action for action, _ in calls} <= ASKED_BY_AWS


def test_the_parameters_defaults_are_the_laptops():
    defaults = {name: each["Default"] for name, each in read_template()["Parameters"].items()}
    with deployed(**defaults) as aws:
        for config in (read_config(aws.environments["fulltext"]), aws.config):
            rules = Rules(defaults=config.settings)
            assert (rules.text, rules.web, rules.items) == (TextSettings(), WebSettings(), CrawlSettings())
            assert (rules.asks_for_retries, config.text_retention, config.sends_events) == (False, None, False)


def test_the_default_concurrency_fits_a_new_account():
    limits = [each["Default"] for name, each in read_template()["Parameters"].items() if name.endswith("Concurrency")]
    on_schedules = len(of_type("AWS::Serverless::Function")) - len(limits)
    assert sum(limits) + on_schedules <= 10


@pytest.mark.parametrize("function", QUEUES)
def test_a_queue_fits_its_function(function):
    (event,) = properties(function)["Events"].values()
    source = event["Properties"]
    queue = RESOURCES[source["Queue"]["Fn::GetAtt"][0]]["Properties"]
    dead_letters = RESOURCES[queue["RedrivePolicy"]["deadLetterTargetArn"]["Fn::GetAtt"][0]]["Properties"]

    assert 6 * properties(function)["Timeout"] <= queue["VisibilityTimeout"] < due.FIRST_LEASE.total_seconds()
    assert source["FunctionResponseTypes"] == ["ReportBatchItemFailures"]
    assert "MaximumConcurrency" in source["ScalingConfig"]
    assert all(each["FifoQueue"] and each["SqsManagedSseEnabled"] for each in (queue, dead_letters))


def test_data_outlives_the_stack_but_not_a_failed_first_deploy():
    kept = {name: resource["DeletionPolicy"] for name, resource in RESOURCES.items() if "DeletionPolicy" in resource}
    assert kept == dict.fromkeys(["Table", "Bucket", "BucketPolicy"], "RetainExceptOnCreate")


def test_every_alarm_goes_to_the_topic_and_is_in_the_runbook():
    runbook = (ROOT / "docs/runbook.md").read_text()
    for name, alarm in of_type("AWS::CloudWatch::Alarm").items():
        assert alarm["Properties"]["AlarmActions"] == [{"Ref": "AlarmTopic"}]
        assert name in runbook


def test_alarms_and_the_dashboard_watch_metrics_that_the_functions_report(deploy, site):
    aws = deploy(FeedUrls=f"{publish(site, 'a', 'dead')} {site.url('/gone.xml')}")
    site.put("/posts/dead", Answer(status=404))
    aws.tick()

    reported = {}
    for line in map(json.loads, re.findall(r'^\{"_aws".*', aws.printed.getvalue(), re.MULTILINE)):
        (group,) = line["_aws"]["CloudWatchMetrics"]
        assert (group["Namespace"], group["Dimensions"], line["service"]) == ("feedmill", [["service"]], aws.name)
        reported |= {metric["Name"]: line[metric["Name"]][0] for metric in group["Metrics"]}
    counts = {"FeedsPolled": 2, "FeedsFailed": 1, "EntriesFound": 2, "EntriesTried": 2, "EntriesFailed": 1}
    assert reported == {**counts, "OverdueSeconds": 0}
    alarms = json.dumps(of_type("AWS::CloudWatch::Alarm"))
    assert set(re.findall(r'"feedmill", "MetricName": "(\w+)"', alarms)) == set(Metric) - {"EntriesFound"}
    widgets = json.loads(RESOURCES["Dashboard"]["Properties"]["DashboardBody"]["Fn::Sub"])["widgets"]
    shown = {metric[1] for widget in widgets for metric in widget["properties"]["metrics"] if metric[0] == "feedmill"}
    assert shown == set(reported)


def test_the_deployment_page_has_every_parameter():
    manual = (ROOT / "docs/deploying.md").read_text()
    assert [name for name in read_template()["Parameters"] if f"`{name}`" not in manual] == []


def test_the_layer_has_the_versions_that_the_tests_ran_with():
    def pins(path):
        return set(re.findall(r"^\S+==\S+", (ROOT / path).read_text(), re.MULTILINE))

    assert pins("layers/feedmill/requirements.txt") < pins("requirements/dev.txt"), "run `make lock`"


@pytest.mark.parametrize(
    ("function", "unwanted"),
    [
        ("dispatch", "requests|lxml|feedparser|trafilatura|feedmill.feeds"),
        ("crawl", "lxml|feedparser|trafilatura"),
        ("fulltext", "feedparser|trafilatura"),
    ],
)
def test_a_function_starts_without_the_libraries_that_it_does_not_use(function, unwanted):
    command = [sys.executable, "-c", "import app, sys; print(*sys.modules)"]
    loaded = subprocess.check_output(command, cwd=ROOT / "functions" / function, text=True).split()
    assert [name for name in loaded if re.fullmatch(f"{unwanted}|sqlite3|rich", name)] == []


def test_every_sample_event_does_its_work(aws, site, wait):
    """example.org stands for the test's site, and the sample's entry for the one that the crawl finds there."""
    url = publish(site, "tides")

    def invoke(name, entry_id=None):
        text = (ROOT / "events" / f"{name}.json").read_text().replace("https://example.org/", site.url())
        ran.add(f"{name}.json")
        return aws.invoke(name.partition("-")[0], json.loads(re.sub(r"\b[0-9a-f]{24}\b", entry_id or "", text)))

    ran = set()
    assert invoke("crawl-snapshot")["item_count"] == 1
    assert invoke("crawl-queue") == {"batchItemFailures": []}
    assert invoke("fulltext-queue", aws.states()["Report on tides"]["entry_id"]) == {"batchItemFailures": []}
    assert aws.states()["Report on tides"]["status"] == "ready"
    assert invoke("crawl-direct")["per_source_outputs"][0]["feed_url"] == url
    wait(days=1)
    assert invoke("dispatch-schedule")["feeds_queued"] == 1
    assert invoke("crawl-scheduled") == {"batchItemFailures": []}
    assert len(site.hits("/feed.xml")) == 4
    assert invoke("crawl-pages")["pages_queued"] == 1
    assert ran == {path.name for path in (ROOT / "events").iterdir()}


def test_the_manuals_stream_handler_gets_each_text_once(aws, site):
    aws.crawl(publish(site, "tides"))
    aws.drain()
    aws.crawl(publish(site, "tides", path="/other.xml"))
    streams, table = boto3.client("dynamodbstreams"), boto3.resource("dynamodb").Table(aws.config.table.name)
    stream = {"StreamArn": table.latest_stream_arn}
    (shard,) = streams.describe_stream(**stream)["StreamDescription"]["Shards"]
    start = streams.get_shard_iterator(**stream, ShardId=shard["ShardId"], ShardIteratorType="TRIM_HORIZON")
    records = streams.get_records(ShardIterator=start["ShardIterator"])["Records"]
    manual, got = (ROOT / "docs/deploying.md").read_text(), []
    wanted = json.loads(re.search("Pattern: '(.*)'", manual)[1])["dynamodb"]["NewImage"]
    names = {"table": table, "summarise": lambda title, text: got.append((title, len(text)))}
    exec(re.search("```py\n(.*?)```", manual, re.DOTALL)[1], names)

    def matches(image):
        return all(image.get(name, {}).get("S") in rule["S"] for name, rule in wanted.items())

    names["handler"]({"Records": [each for each in records if matches(each["dynamodb"]["NewImage"])]}, None)
    assert got == [("Report on tides", aws.states()["Report on tides"]["content_length"])]
