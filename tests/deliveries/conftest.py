import json

import pytest

from support.sites import Answer


class Receiver:
    def __init__(self, site):
        self.site = site
        self.url = site.put("/in", self._answer)
        self.reply = lambda message: Answer(status=204)
        self.accepted = []

    def table(self, name="hook", more=""):
        return f'[[deliver]]\nname = "{name}"\nto = "{self.url}"\n{more}\n'

    @property
    def got(self):
        return [(message["type"], message["data"]["title"]) for message in self.accepted]

    @property
    def ids(self):
        return [request.headers["webhook-id"] for request in self.site.requests]

    def _answer(self, request):
        answer = self.reply(message := json.loads(request.body))
        if answer and answer.status < 300:
            self.accepted.append(message)
        return answer


@pytest.fixture
def new_receiver(new_site):
    return lambda: Receiver(new_site())


@pytest.fixture
def receiver(new_receiver):
    return new_receiver()
