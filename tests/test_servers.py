"""PostgreSQL and MariaDB: exact types, every mode, and loads that break half-way."""

import datetime
import subprocess
import uuid
from decimal import Decimal

import psycopg
import pymysql
import pytest
import servers

pytestmark = pytest.mark.xdist_group("databases")


class Database:
    def __init__(self, url, connection):
        self.url, self.connection = url, connection

    def __call__(self, sql):
        with self.connection.cursor() as cursor:
            cursor.execute(sql)
            return [tuple(row) for row in cursor.fetchall()] if cursor.description else None


@pytest.fixture(scope="module")
def postgres():
    with servers.postgres() as (url, certificate), psycopg.connect(url, autocommit=True) as session:
        database = Database(url, session)
        database.certificate = certificate
        yield database


@pytest.fixture(scope="module")
def mariadb():
    with servers.mariadb() as port:
        session = pymysql.connect(host="127.0.0.1", port=port, user="root", autocommit=True)
        database = Database(f"mysql://tester:hunter2secret@127.0.0.1:{port}/shop", session)
        database("create database shop character set utf8mb4")
        database("grant all on shop.* to tester@localhost identified by 'hunter2secret'")
        database("use shop")
        yield database


@pytest.fixture(params=["postgres", "mariadb"])
def database(request):
    database = request.getfixturevalue(request.param)
    database("drop table if exists t")
    return database


def load(database, options="", source="path: in.jsonl"):
    return f"""
    sources: {{rows: {{{source}}}}}
    sinks: {{out: {{input: rows, url: "{database.url}", table: t, {options}}}}}
    """


def dump(url, what="table: t", path="out.jsonl"):
    return f"""
    sources: {{rows: {{url: "{url}", {what}}}}}
    sinks: {{out: {{input: rows, path: {path}}}}}
    """


def test_values_and_awkward_names_come_back(project, database, tuning):
    name = 'order "by" `x`; --'
    rows = [
        {"id": 2**62, name: "Zoë 🙂 \\ ' \t\n", "price": 0.1, "ok": True, "amount": "12.50"},
        {"id": -1, name: None, "price": None, "ok": False, "amount": "-0.01"},
    ]
    times = {"day": "2024-02-29", "at": "2024-02-29T10:00:00.123456Z"}
    project.write_rows("in.jsonl", [row | times for row in rows])
    typed = 'path: in.jsonl, schema: {amount: "decimal(9,2)", day: date, at: timestamp}'
    project.run(load(database, source=typed), *tuning)
    assert database("select amount, day from t")[0] == (
        Decimal("12.50"),
        datetime.date(2024, 2, 29),
    )
    project.run(dump(database.url), *tuning)
    assert project.rows() == [row | times | {"amount": float(row["amount"])} for row in rows]


def test_modes(project, database):
    project.write_rows("in.jsonl", [{"id": 1, "v": "a"}, {"id": 2, "v": "b"}])
    project.run(load(database, "mode: upsert, key: id"))
    assert "exists" in project.run(load(database), status=1).stderr
    project.write_rows("in.jsonl", [{"id": 2, "v": "c"}, {"id": 3, "v": "d"}, {"id": 3, "v": "e"}])
    project.run(load(database, "mode: upsert, key: id"))
    assert database("select id, v from t order by id") == [(1, "a"), (2, "c"), (3, "e")]
    project.run(load(database, "mode: replace"))
    project.run(load(database, "mode: append"))
    assert database("select count(*) from t") == [(6,)]


def test_columns_that_come_late_or_widen_are_kept(project, database):
    project.write_rows("in.jsonl", [{"a": 1}, {"a": 2.5, "late": "x"}])
    project.run(load(database), "--batch-rows", 1)
    assert database("select a, late from t order by a") == [(1, None), (2.5, "x")]


def test_a_broken_constraint_leaves_the_table_as_it_was(project, database):
    database("create table t (id bigint primary key)")
    database("insert into t values (20000)")
    project.write_rows("in.jsonl", [{"id": n} for n in range(20_001)])
    error = project.run(load(database, "mode: append"), status=1).stderr
    assert "duplicate" in error.lower() and "hunter2secret" not in error
    assert database("select id from t") == [(20000,)]


@pytest.mark.parametrize("mode", ["replace", "append"])
def test_a_lost_connection_leaves_the_table_as_it_was(project, database, mode):
    database("create table t as select 7 as id")
    project.write("pipeline.yaml", load(database, f"mode: {mode}", "path: '-', format: jsonl"))
    is_postgres = database.url.startswith("postgres")
    others = (
        "select pid from pg_stat_activity where usename = 'tester' and pid <> pg_backend_pid()"
        " and backend_type = 'client backend'"
        if is_postgres
        else "select id from information_schema.processlist where user = 'tester'"
    )
    servers.wait_until(lambda: not database(others))
    with project.start("run", "pipeline.yaml", stdin=subprocess.PIPE) as run:
        run.stdin.write(b'{"id":1}\n' * 300_000)
        [(session,)] = servers.wait_until(lambda: database(others))
        database(f"select pg_terminate_backend({session})" if is_postgres else f"kill {session}")
        run.communicate(b'{"id":2}\n')
    assert run.returncode == 1 and database("select id from t") == [(7,)]


def test_postgres_types_survive_a_copy_into_their_own_kind_of_table(project, postgres):
    postgres("drop table if exists t, rich")
    postgres(f"""create table rich as select 1.50::numeric n,
        12345678901234567890.123::numeric(30,3) d,
        '2024-01-02 03:04:05+02'::timestamptz z, '{{"a":[1]}}'::jsonb j,
        '{uuid.UUID(int=5)}'::uuid u,
        array[1,null,3] a, array['x','y'] s, '\\x00ff'::bytea b, 7::smallint i""")
    postgres("create table t (like rich)")
    project.run(load(postgres, "mode: append", f'url: "{postgres.url}", table: rich'))
    assert postgres("select * from t") == postgres("select * from rich")


def test_a_postgres_type_with_no_mapping_names_its_column(project, postgres):
    query = "query: 'select point(1, 2) as spot'"
    assert "spot" in project.run(dump(postgres.url, query), status=1).stderr


def test_postgres_tls_is_verified_on_request(project, postgres):
    query = "query: select ssl from pg_stat_ssl where pid = pg_backend_pid()"
    verified = f"{postgres.url}?sslmode=verify-full"
    assert "certificate" in project.run(dump(verified, query), status=1).stderr
    project.run(dump(f"{verified}&sslrootcert={postgres.certificate}", query))
    assert project.rows() == [{"ssl": True}]


def test_an_upsert_leaves_alone_what_a_row_lacks(project, database, tuning):
    database("create table t (id bigint primary key, a text, b text)")
    database("insert into t values (1, 'a1', 'b1'), (2, 'a2', 'b2')")
    changes = [{"id": 1, "a": "x"}, {"id": 2, "b": None}, {"id": 3, "a": "y"}, {"id": 3, "b": "z"}]
    project.write_rows("in.jsonl", changes)
    project.run(load(database, "mode: upsert, key: id"), *tuning)
    assert database("select * from t order by id") == [
        (1, "x", "b1"),
        (2, "a2", None),
        (3, "y", "z"),
    ]


@pytest.mark.parametrize(
    "row", [{"id": 2, "code": 7}, {"id": 3, "code": 2.5}], ids=["taken", "rounded"]
)
def test_no_value_is_changed_to_fit(project, database, row):
    database("create table t (id bigint primary key, code bigint unique)")
    database("insert into t values (1, 7)")
    project.write_rows("in.jsonl", [row])
    project.run(load(database, "mode: upsert, key: id"), status=1)
    assert database("select * from t") == [(1, 7)]


def test_keys_that_differ_by_a_space_stay_apart(project, database):
    project.write_rows("in.jsonl", [{"id": "a"}, {"id": "a "}])
    project.run(load(database, "mode: upsert, key: id"))
    assert database("select count(*) from t") == [(2,)]


@pytest.mark.parametrize("values", [[True, "x", False], [1, 1.5, "x"]])
def test_a_column_that_becomes_text_spells_its_values_alike(project, mariadb, tuning, values):
    project.write_rows("in.jsonl", [{"n": n, "value": value} for n, value in enumerate(values)])
    project.run(load(mariadb, "mode: replace"), *tuning)
    assert mariadb("select value from t order by n") == [(str(each).lower(),) for each in values]


def test_mysql_does_not_replace_a_table_that_a_foreign_key_needs(project, mariadb):
    mariadb("create or replace table t (id int primary key)")
    mariadb("create table child (id int, foreign key (id) references t (id))")
    project.write_rows("in.jsonl", [{"id": 1}])
    error = project.run(load(mariadb, "mode: replace"), status=1).stderr
    mariadb("drop table child")
    assert "`child`" in error


def test_mysql_drops_a_killed_runs_staging_table_and_no_live_one(project, mariadb):
    staged = "show tables like 'headrace_staging%'"
    project.write("pipeline.yaml", load(mariadb, "mode: replace", "path: '-', format: jsonl"))
    with project.start("run", "pipeline.yaml", stdin=subprocess.PIPE) as run:
        [(table,)] = servers.wait_until(lambda: mariadb(staged))
        project.command("run", "pipeline.yaml", stdin='{"id": 1}')
        assert mariadb(staged) == [(table,)]
        run.kill()
    servers.wait_until(lambda: mariadb(f"select is_free_lock('{table}')") == [(1,)])
    project.command("run", "pipeline.yaml", stdin='{"id": 2}')
    assert (mariadb(staged), mariadb("select id from t")) == ([], [(2,)])


@pytest.mark.parametrize(
    ("server", "column", "fits", "changed"),
    [
        ("postgres", "timestamp(0)", "2024-01-02T10:00:00.000Z", "2024-01-02T10:00:00.750"),
        ("postgres", "timestamp", "2024-01-02 10:00:00+00:00", "2024-01-02T10:00:00+02:00"),
        ("postgres", "real", 0.1, 16777217),
        ("postgres", "double precision", 2**53, 2**53 + 1),
        ("postgres", "numeric(5,2)[]", [1.5, 2], [1.5, 1.239]),
        ("postgres", "cents", 1.5, 1.239),
        ("mariadb", "datetime", "2024-01-02 10:00:00", "2024-01-02 10:00:00.750"),
        ("postgres", "timestamp", "2024-01-02 10:00 PM", "2024-01-02 10:00:00 EST"),
        ("postgres", "numeric(5,-2)", 1500, 1550),
        ("mariadb", "int", "0E-8", "1.5"),
        ("mariadb", "double", 6.022e23, "9007199254740993.00"),
        ("mariadb", "double(10,2)", 1.5, 1.239),
        ("mariadb", "float", 0.1, 16777217),
    ],
)
def test_a_value_that_the_server_would_round_fails(project, request, server, column, fits, changed):
    database = request.getfixturevalue(server)
    database("drop table if exists t")
    if column == "cents":
        database("create domain cents as numeric(5,2)")
    database(f"create table t (v {column})")
    project.write_rows("in.jsonl", [{"v": fits}])
    project.run(load(database, "mode: append"))
    project.write_rows("in.jsonl", [{"v": changed}])
    assert "exactly" in project.run(load(database, "mode: append"), status=1).stderr
    assert database("select count(*) from t") == [(1,)]


@pytest.mark.parametrize("mode", ["append", "upsert, key: id"])
def test_a_key_that_a_row_lacks_gets_the_default(project, database, tuning, mode):
    database("create table t (id bigint primary key, state varchar(9) default 'new')")
    rows = [{"id": 1}, {"id": 2, "state": "old"}, {"id": 3, "state": None}, {"id": 4}]
    project.write_rows("in.jsonl", rows)
    project.run(load(database, f"mode: {mode}"), *tuning)
    assert database("select state from t order by id") == [("new",), ("old",), (None,), ("new",)]


@pytest.mark.parametrize("mode", ["append", "upsert, key: k"])
def test_postgres_defaults_of_any_kind_apply(project, postgres, mode):
    postgres("drop table if exists t")
    postgres("""create table t (k int, id int generated by default as identity,
        ref text default gen_random_uuid(), n bigint default floor(random()))""")
    project.write_rows("in.jsonl", [{"k": 1, "id": 9, "ref": "x", "n": 2**53 + 1}, {"k": 2}])
    project.run(load(postgres, f"mode: {mode}"))
    rows = postgres("select id, length(ref), n from t order by k")
    assert rows == [(9, 1, 2**53 + 1), (1, 36, 0)]


def test_a_repeated_column_of_a_query_is_numbered(project, database):
    project.run(dump(database.url, "query: 'select 1 as a, 2 as a'"))
    assert project.rows() == [{"a": 1, "a_2": 2}]


def test_mysql_values_are_read_with_every_digit(project, mariadb):
    mariadb("create or replace table t (f float, span time(2), at datetime, y year, b boolean)")
    mariadb("insert into t values (1234567, '-100:02:03.5', '2024-01-02', 2024, true)")
    project.run(dump(mariadb.url))
    assert project.rows() == [
        {"f": 1234567, "span": "-100:02:03.50", "at": "2024-01-02T00:00:00Z", "y": 2024, "b": True}
    ]


def test_a_mysql_engine_without_transactions_is_refused(project, mariadb):
    mariadb("create or replace table t (id int) engine MRG_MyISAM")
    project.write_rows("in.jsonl", [{"id": 1}])
    assert "taken back" in project.run(load(mariadb, "mode: append"), status=1).stderr
