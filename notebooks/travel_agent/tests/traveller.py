"""A user of the service, as the tests play one. It is also a small example of a client."""

import json


def events_of(response):
    assert response.status_code == 200, response.text
    return [json.loads(line.removeprefix("data: ")) for line in response.iter_lines() if line]


class Traveller:
    """One user with one thread. `http` is a client that knows the service's address."""

    def __init__(self, http, token):
        self.http, self.token, self.headers = http, token, {"Authorization": f"Bearer {token}"}
        self.path = "/threads/" + http.post("/threads", headers=self.headers).json()["id"]

    def post(self, route, **body):
        return self.http.post(f"{self.path}/{route}", headers=self.headers, json=body)

    def run(self, route, **body):
        """The thread, as the run left it."""
        last = events_of(self.post(route, **body))[-1]
        assert last["type"] == "end", last
        return last["thread"]

    def say(self, text):
        return self.run("messages", text=text)

    def decide(self, decision, **more):
        pause = self.thread()["pause"]["id"]
        return self.run("decisions", pause_id=pause, decision=decision, **more)

    def decide_for(self, waiting, decision, **more):
        """As staff, on one entry of the queue."""
        body = {"pause_id": waiting["pause"]["id"], "decision": decision, **more}
        path = f"/staff/threads/{waiting['thread_id']}/decisions"
        return self.http.post(path, headers=self.headers, json=body)

    def get(self, path):
        return self.http.get(path, headers=self.headers).json()

    def thread(self):
        return self.get(self.path)

    def tickets(self):
        return [booking["city"] for booking in self.get("/bookings")["bookings"]]
