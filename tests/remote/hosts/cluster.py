"""A real kube-apiserver and etcd, with a stand-in for the kubelet that serves logs and reports its pods' states."""

import http.client
import json
import secrets
import ssl
import subprocess
import threading
import time
from contextlib import closing, suppress
from datetime import datetime
from http.server import ThreadingHTTPServer

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from hosts import free_port, wait_for
from hosts.runtime import Handler, Run, stamp

PROGRAMS = ("etcd", "kube-apiserver", "kubectl")
TEMPLATE_HASH = "7d9f8b6c5"


class Cluster:
    def __init__(self, folder):
        self.folder, self.port, self.pods = folder, free_port(), {}
        self.tokens = {user: secrets.token_hex(16) for user in ("admin", "viewer")}
        self.kubeconfig = folder / "kubeconfig"
        self._etcd_url = f"http://127.0.0.1:{free_port()}"
        peers = f"http://127.0.0.1:{free_port()}"
        self._etcd = self._spawn(
            *("etcd", f"--data-dir={folder}/etcd", "--unsafe-no-fsync", f"--listen-peer-urls={peers}"),
            *(f"--listen-client-urls={self._etcd_url}", f"--advertise-client-urls={self._etcd_url}"),
            *(f"--initial-advertise-peer-urls={peers}", f"--initial-cluster=default={peers}"),
        )
        key = ec.generate_private_key(ec.SECP256R1())
        pem = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
        (folder / "accounts.key").write_bytes(key.private_bytes(*pem))
        (folder / "tokens.csv").write_text(
            f"{self.tokens['admin']},admin,1,system:masters\n{self.tokens['viewer']},viewer,2,viewers\n"
        )
        self._server = self.kubelet = None

    def start(self):
        self.start_api_server()
        self.kubelet = _Kubelet(self)
        status = {
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": self.kubelet.server_port}},
        }
        self.call("POST", "/api/v1/nodes", {"metadata": {"name": "node-1"}, "status": status})
        tokens = {**self.tokens, "stranger": "expired"}
        servers = {"lab": self.port, "gone": free_port()}
        contexts = {user: {"cluster": "lab", "user": user} for user in tokens}
        contexts["gone"] = {"cluster": "gone", "user": "admin"}
        contexts["at-home"] = contexts["admin"] | {"namespace": "home"}
        trust = {"certificate-authority": f"{self.folder}/apiserver.crt"}
        config = {
            "clusters": [
                {"name": name, "cluster": {"server": f"https://127.0.0.1:{port}", **trust}}
                for name, port in servers.items()
            ],
            "users": [{"name": user, "user": {"token": token}} for user, token in tokens.items()],
            "contexts": [{"name": name, "context": context} for name, context in contexts.items()],
        }
        self.kubeconfig.write_text(json.dumps({"apiVersion": "v1", "current-context": "admin", **config}))

    def start_api_server(self):
        folder = self.folder
        self._server = self._spawn(
            *("kube-apiserver", f"--etcd-servers={self._etcd_url}", f"--cert-dir={folder}"),
            *("--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", f"--secure-port={self.port}"),
            *("--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/24"),
            *(f"--token-auth-file={folder}/tokens.csv", "--authorization-mode=RBAC", "--anonymous-auth=false"),
            *("--disable-admission-plugins=ServiceAccount", "--service-account-issuer=lab"),
            *(f"--service-account-{kind}-file={folder}/accounts.key" for kind in ("key", "signing-key")),
        )

        def is_ready():
            assert self._server.poll() is None, (folder / "kube-apiserver.log").read_text()[-2000:]
            with suppress(OSError, AssertionError):
                return self.call("GET", "/readyz") == b"ok"

        wait_for(is_ready)

    def kill_api_server(self):
        self._server.kill()
        self._server.wait()

    def stop(self):
        for process in filter(None, (self._server, self._etcd)):
            process.kill()
            process.wait()
        if self.kubelet:
            self.kubelet.shutdown()
            self.kubelet.server_close()

    def call(self, method, path, body=None, kind="application/json"):
        trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        trust.check_hostname, trust.verify_mode = False, ssl.CERT_NONE
        with closing(http.client.HTTPSConnection("127.0.0.1", self.port, context=trust)) as connection:
            headers = {"Authorization": f"Bearer {self.tokens['admin']}", "Content-Type": kind}
            connection.request(method, path, body and json.dumps(body), headers)
            reply = connection.getresponse()
            data = reply.read()
        assert reply.status < 300, data
        return data

    def namespace(self, name=None):
        name = name or f"shop-{secrets.token_hex(3)}"
        self.call("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
        return Namespace(self, name)

    def _spawn(self, *command):
        with open(self.folder / f"{command[0]}.log", "ab") as log:
            return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)


class Namespace:
    def __init__(self, cluster, name):
        self.cluster, self.name, self.url, self.root = cluster, name, f"k8s://{name}", f"/api/v1/namespaces/{name}"

    def pod(self, workload, suffix="k2x4q", containers=("app",), init=(), kind="ReplicaSet"):
        """Its containers have yet to start."""
        owner = f"{workload}-{TEMPLATE_HASH}" if kind == "ReplicaSet" else workload
        metadata = {
            "name": f"{owner}-{suffix}",
            "labels": {"app": workload, "pod-template-hash": TEMPLATE_HASH},
            "ownerReferences": [{"apiVersion": "apps/v1", "kind": kind, "name": owner, "uid": owner}],
        }
        described = {"containers": containers, "initContainers": init}
        spec = {key: [{"name": name, "image": "shop"} for name in names] for key, names in described.items()}
        pod = self.cluster.pods[self.name, metadata["name"]] = Pod(self, metadata["name"], containers, init)
        self.cluster.call("POST", f"{self.root}/pods", {"metadata": metadata, "spec": spec | {"nodeName": "node-1"}})
        return pod

    def event(self, about, reason, message, *, kind="Pod", type="Warning", count=1, at=None):
        event = {
            "metadata": {"name": f"{about}.{reason.lower()}"},
            "involvedObject": {"kind": kind, "name": about, "namespace": self.name},
            "type": type,
            "reason": reason,
            "message": message,
            "count": count,
            "lastTimestamp": stamp(at or time.time(), False),
        }
        self.cluster.call("PUT", f"{self.root}/events/{event['metadata']['name']}", event)

    def allow(self, *resources, verbs=("get", "list", "watch")):
        """Gives the user `viewer` these rights."""
        root, metadata = f"/apis/rbac.authorization.k8s.io/v1/namespaces/{self.name}", {"name": "viewer"}
        rule = {"apiGroups": [""], "resources": resources, "verbs": verbs}
        self.cluster.call("POST", f"{root}/roles", {"metadata": metadata, "rules": [rule]})
        binding = {"roleRef": {"kind": "Role", "name": "viewer"}, "subjects": [{"kind": "User", "name": "viewer"}]}
        self.cluster.call("POST", f"{root}/rolebindings", {"metadata": metadata, **binding})
        review = {"user": "viewer", "resourceAttributes": {"namespace": self.name, "verb": "list", "resource": "pods"}}
        path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        wait_for(lambda: json.loads(self.cluster.call("POST", path, {"spec": review}))["status"]["allowed"])


class Pod:
    def __init__(self, namespace, name, containers, init):
        self.namespace, self.name, self.init = namespace, name, init
        self.runs = {container: [] for container in (*init, *containers)}
        self.backing_off, self.failure = set(), None

    def start(self, container="app", at=None, report=True):
        self.runs[container].append(run := Run(at))
        self.backing_off.discard(container)
        if report:
            self.report()
        return run

    def back_off(self, container="app"):
        self.backing_off.add(container)
        self.report()

    def delete(self):
        for run in (runs[-1] for runs in self.runs.values() if runs and not runs[-1].ended):
            run.end(143)
        self.namespace.cluster.call("DELETE", f"{self.namespace.root}/pods/{self.name}?gracePeriodSeconds=0")

    def report(self, **waiting):
        status = {"containerStatuses": [], "initContainerStatuses": []}
        for name, runs in self.runs.items():
            states = [_state(run) for run in runs[-2:]]
            if name in self.backing_off or not runs:
                states.append({"waiting": {"reason": "CrashLoopBackOff" if runs else "ContainerCreating"} | waiting})
            last = states[-2] if len(states) > 1 else {}
            described = {"state": states[-1], "lastState": last, "restartCount": max(0, len(runs) - 1)}
            described["containerID"] = f"containerd://{id(runs[-1])}" if runs else ""
            kind = "initContainerStatuses" if name in self.init else "containerStatuses"
            status[kind].append({"name": name, "image": "shop", "imageID": "", "ready": False, **described})
        path = f"{self.namespace.root}/pods/{self.name}/status"
        self.namespace.cluster.call("PATCH", path, {"status": status}, "application/merge-patch+json")


def _state(run):
    started = {"startedAt": stamp(run.started, False)}
    if not run.ended:
        return {"running": started}
    reason = run.reason or ("Error" if run.code else "Completed")
    return {"terminated": {**started, "finishedAt": stamp(run.ended, False), "exitCode": run.code, "reason": reason}}


class _KubeletHandler(Handler):
    def answer(self, parts, query):
        _, namespace, name, container = parts
        pod = self.server.cluster.pods[namespace, name]
        if pod.failure:
            return self.reply(500, pod.failure, "text/plain")
        # While a container backs off, its last run is both the present log and the previous one.
        wants_earlier = query.get("previous") == "true" and container not in pod.backing_off
        if not (runs := pod.runs[container][: -1 if wants_earlier else None]):
            return self.reply(400, f'container "{container}" in pod "{name}" has no such run', "text/plain")
        since = datetime.fromisoformat(query["sinceTime"]).timestamp() if "sinceTime" in query else 0
        cut = 0 if query.get("timestamps") == "true" else len(stamp(0)) + 1
        batches = runs[-1].batches(since, query.get("follow") == "true")
        return self.stream_lines(batches, lambda _, line: line[cut:])


class _Kubelet(ThreadingHTTPServer):
    request_queue_size = 512

    def __init__(self, cluster):
        super().__init__(("127.0.0.1", 0), _KubeletHandler)
        self.cluster, self.requests = cluster, []
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(cluster.folder / "apiserver.crt", cluster.folder / "apiserver.key")
        self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=self.serve_forever, daemon=True).start()
