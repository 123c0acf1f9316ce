"""Logical replication between two databases of one cluster, over its private socket."""

from psycopg import sql
from psycopg.conninfo import make_conninfo

from .database import Database
from .waiting import wait_until


class LogicalReplication:
    # The launcher would otherwise pause for five seconds between starting two workers.
    SETTINGS = {"wal_level": "logical", "wal_retrieve_retry_interval": "20ms",
                "synchronous_commit": "local", "wal_writer_delay": "10ms"}

    def __init__(self, publisher: Database, subscriber: Database) -> None:
        self.publisher = publisher
        self.subscriber = subscriber

    def subscribe(self, name: str) -> None:
        """Subscribes to all of the publisher's tables, which the subscriber must have already.

        Only the changes from now on are sent.
        """
        cluster = self.publisher.cluster
        conninfo = make_conninfo(host=cluster.host, port=cluster.port, user="postgres",
                                 dbname=self.publisher.name)
        self.publisher.conn.execute(
            sql.SQL("CREATE PUBLICATION {} FOR ALL TABLES").format(sql.Identifier(name)))
        # Within one cluster, CREATE SUBSCRIPTION would wait for itself if it created the slot.
        self.publisher.conn.execute("SELECT pg_create_logical_replication_slot(%s, 'pgoutput')",
                                    [name])
        self.subscriber.conn.execute(sql.SQL("""
            CREATE SUBSCRIPTION {0} CONNECTION {1} PUBLICATION {0}
            WITH (create_slot = false, copy_data = false)
            """).format(sql.Identifier(name), conninfo))

    def wait_for_rows(self, query: str) -> None:
        wait_until(lambda: self.subscriber.conn.execute(query).rowcount,
                   f"the subscriber finds rows with: {query}")
