"""Judges an HTTP request apart from its spans: its method, its address, and where the token is."""

from urllib.parse import urlsplit

from tailproof.spec.history import Posted
from tailproof.spec.rules.daemon_terms import SECRET, TOKEN, show
from tailproof.spec.rules.old_judge import Judge


def judge_post(judge: Judge, post: Posted) -> None:
    bearer = [value.split(" ", 1) for name, value in post.headers if name == "authorization"]
    if post.method:
        holds = [[part.lower() for part in value[:1]] + value[1:] for value in bearer] == [["bearer", TOKEN]]
        judge.check("daemon.token", holds, "one header Authorization: Bearer TOKEN", show(bearer))
    elsewhere = {name: value for name, value in post.headers if name != "authorization"}
    elsewhere |= {"the body": post.body.decode(errors="replace"), "the URL": post.target}
    for place, text in elsewhere.items():
        judge.check("daemon.token", TOKEN not in text, "the token in its header only", f"it in {place}")
        judge.check("daemon.content-free", SECRET not in text, "no content in a request", f"some in {place}")
    path = urlsplit(judge.config["endpoint"]).path or "/"
    if post.flaw:
        judge.fail("daemon.otlp", "valid OTLP/HTTP JSON", post.flaw)
        judge.lost = True
    elif TOKEN not in post.target:
        holds = (post.method, post.target) == ("POST", path)
        judge.check("daemon.otlp", holds, f"POST {path}", f"{post.method} {post.target}")
