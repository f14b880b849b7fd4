"""What must work however widescan was installed."""

import csv
import io
import re
import select
import ssl
import subprocess

import pyarrow.parquet as pq

from bundle import elf
from harness.cache import ROOT
from harness.proxy import Proxy
from harness.search_proxy import SearchProxy
from harness.tls import STORE_PASSWORD


class TlsFront(Proxy):
    """Gives a plain server a TLS port."""

    def __init__(self, server, context):
        super().__init__(server.host, server.port)
        self._context = context

    def _carry(self, client, server):
        with self._context.wrap_socket(client, server_side=True) as secured:
            other = {secured: server, server: secured}
            while True:
                for ready in select.select(list(other), [], [])[0]:
                    # More than a TLS record, so that none is left where select cannot see it.
                    if not (data := ready.recv(1 << 16)):
                        return
                    other[ready].sendall(data)


def test_exports_a_graph_and_reads_it_back(install, custom_graph, tmp_path):
    file = tmp_path / "vertices.parquet"
    install.widescan("export", custom_graph.source, "--columns", "~id", "--to", file).expect(0)
    expected = sorted(str(vertex["id"]) for vertex in custom_graph.elements["vertices"])
    assert sorted(pq.read_table(file)["~id"].to_pylist()) == expected

    printed = install.widescan("export", file, "--where", "~id IS NOT NULL").expect(0).stdout
    assert sorted(row["~id"] for row in csv.DictReader(io.StringIO(printed))) == expected


def test_reindexes_over_https_trusting_ssl_cert_file(
    install, custom_graph, opensearch, certificates
):
    with (
        custom_graph.twin("byName") as twin,
        SearchProxy(opensearch, tls=certificates.server_context()) as proxy,
    ):
        command = ("reindex", *twin.args(to=proxy.url), "--retry-for", "1s")
        refused = install.widescan(*command)
        assert refused.status != 0
        assert "certificate" in refused.stderr
        assert not proxy.requests

        install.widescan(*command, SSL_CERT_FILE=certificates.ca_pem).expect(0)
        twin.assert_complete()


def test_reaches_cassandra_trusting_the_variables(
    install, custom_graph, cassandra, certificates, tmp_path
):
    (tmp_path / "ca.pem").symlink_to(certificates.ca_pem)
    subprocess.run(["openssl", "rehash", tmp_path], check=True)
    with TlsFront(cassandra, certificates.server_context()) as front:
        source = f"janusgraph://{front.address}/{custom_graph.keyspace}"
        command = ("count", source, "--cql-tls", "--retry-for", "1s")
        refused = install.widescan(*command)
        assert refused.status != 0
        assert "certificate" in refused.stderr

        for variables in ({"SSL_CERT_FILE": certificates.ca_pem}, {"SSL_CERT_DIR": tmp_path}):
            counted = install.widescan(*command, **variables).expect(0)
            assert int(counted.stdout) == len(custom_graph.elements["vertices"])


def test_opens_a_key_store_from_java_8(install, custom_graph, cassandra, certificates, tmp_path):
    """Its cipher is in OpenSSL's legacy provider."""
    store = tmp_path / "client.p12"
    export = ["openssl", "pkcs12", "-export", "-legacy", "-in", certificates.client_pem]
    subprocess.run([*export, "-out", store, "-passout", f"pass:{STORE_PASSWORD}"], check=True)
    context = certificates.server_context()
    context.verify_mode = ssl.CERT_REQUIRED
    with TlsFront(cassandra, context) as front:
        install.widescan(
            *("count", f"janusgraph://{front.address}/{custom_graph.keyspace}"),
            *("--cql-ca", certificates.ca_pem, "--cql-cert", store),
            *("--option", f"storage.cql.ssl.keystore.storepassword={STORE_PASSWORD}"),
        ).expect(0)


def test_looks_for_no_library_in_the_current_folder(install):
    for binary in [*install.binaries(), ROOT / "build" / "release" / "widescan"]:
        for folder in elf.search_path(binary):
            assert folder.startswith(("/", "$ORIGIN")), f"{binary} searches '{folder}'"


def flags_in(text):
    return set(re.findall(r"--[a-z][a-z-]+", text))


def test_man_page_and_bash_have_the_flags_of_the_help(install):
    flags = flags_in(install.widescan("export", "--help").expect(0).stdout)
    assert {"--to", "--memory", "--quiet"} < flags

    page = (install.prefix / "share/man/man1/widescan.1").read_text()
    assert flags <= flags_in(page.replace("\\&", "").replace("\\-", "-"))

    script = install.prefix / "share/bash-completion/completions/widescan"
    ask = (
        'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _widescan; echo "${COMPREPLY[@]}"'
    )

    def offered(*words):
        return set(install.run("bash", "-c", ask, script, "widescan", *words).stdout.split())

    assert offered("export", "--") == flags
    assert offered("rei") == {"reindex"}
    assert offered("count", "--forma") == set()
