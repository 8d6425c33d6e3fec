"""template.yaml's resources in moto, so that no test needs a second copy of the stack."""

import functools
import json
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from samtranslator.yaml_helper import yaml_parse

if TYPE_CHECKING:
    from mypy_boto3_cloudformation import CloudFormationClient
    from mypy_boto3_sqs import SQSClient

ROOT = Path(__file__).parent.parent
FUNCTIONS = ("dispatch", "crawl", "fulltext")
"""Those that every stack has."""
QUEUES = {"crawl": "FEED_QUEUE_URL", "fulltext": "ENTRY_QUEUE_URL"}
"""The variable that names the queue that feeds each function."""

_IN_MOTO = ("AWS::DynamoDB::Table", "AWS::S3::Bucket", "AWS::SQS::Queue", "AWS::IAM::Role", "AWS::Logs::LogGroup")

Environment = dict[str, str]


@functools.cache
def read_template() -> Any:
    return yaml_parse((ROOT / "template.yaml").read_text())


def logical_id(function: str) -> str:
    return f"{function.capitalize()}Function"


def properties(function: str) -> Any:
    return read_template()["Resources"][logical_id(function)]["Properties"]


def create_stack(
    cloudformation: "CloudFormationClient", name: str, parameters: Mapping[str, object]
) -> dict[str, Environment]:
    """Returns each function's environment variables, as the template sets them."""
    with warnings.catch_warnings(action="ignore"):
        cloudformation.create_stack(
            StackName=name,
            TemplateBody=json.dumps(_what_moto_has(read_template())),
            Parameters=[{"ParameterKey": key, "ParameterValue": str(value)} for key, value in parameters.items()],
            Capabilities=["CAPABILITY_IAM"],
        )
    values = {"AWS::StackName": name}
    for given in cloudformation.describe_stacks(StackName=name)["Stacks"][0]["Parameters"]:
        values[given["ParameterKey"]] = given["ParameterValue"]
    for resource in cloudformation.describe_stack_resources(StackName=name)["StackResources"]:
        values[resource["LogicalResourceId"]] = resource["PhysicalResourceId"]

    def environment(function: str) -> Environment:
        blocks = [read_template()["Globals"]["Function"], properties(function)]
        variables = [block["Environment"]["Variables"] for block in blocks if "Environment" in block]
        return {key: values[to["Ref"]] for each in variables for key, to in each.items()}

    optional = ["archive"] if values["EnableArchive"] == "true" else []
    return {function: environment(function) for function in [*FUNCTIONS, *optional]}


def take_batch(sqs: "SQSClient", queue_url: str) -> list[dict[str, Any]]:
    """Remove the queue's next batch, and return it as the records of a Lambda event."""
    reply = sqs.receive_message(QueueUrl=queue_url, MaxNumberOfMessages=10, MessageSystemAttributeNames=["All"])
    messages = reply.get("Messages", [])
    if messages:
        sqs.delete_message_batch(
            QueueUrl=queue_url,
            Entries=[{"Id": each["MessageId"], "ReceiptHandle": each["ReceiptHandle"]} for each in messages],
        )
    return [
        {
            "messageId": message["MessageId"],
            "receiptHandle": message["ReceiptHandle"],
            "body": message["Body"],
            "attributes": message["Attributes"],
            "eventSource": "aws:sqs",
        }
        for message in messages
    ]


def _what_moto_has(template: Any) -> dict[str, Any]:
    resources = {name: each for name, each in template["Resources"].items() if each["Type"] in _IN_MOTO}
    outputs = {name: each for name, each in template["Outputs"].items() if _referent(each["Value"]) in resources}
    kept = {section: template[section] for section in ("Parameters", "Conditions")}
    return {**kept, "Resources": resources, "Outputs": outputs}


def _referent(value: Any) -> str:
    return str(value.get("Ref") or value["Fn::GetAtt"][0])
