-- A job store of format 1. Every later release must open it: never regenerate this file.
create table kv (queue text not null, key text not null, value blob not null, primary key(queue, key));
create table task (id integer not null primary key, queue text not null, data blob not null, priority real not null default 0.0);
create table counter (queue text not null, key text not null, value integer not null default 0, primary key(queue, key));

insert into kv values ('mdpdsl_meta', 'format', cast('{"version":1}' as blob));
insert into counter values ('mdpdsl_meta', 'bytes', 300);

-- One that succeeded, submitted with the idempotency key `first`.
insert into kv values ('mdpdsl_ended', 'aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa', cast('{"id":"aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa","task":"solve","parts":1,"created":1700000000.0,"size":19,"key":"a7937b64b8caa58f03721bb6bacf5c78cb235febe0e70b1b84cd99541461a08e","digest":"0","outcome":"succeeded","attempts":1,"finished":1700000001.0,"expires":32503680000.0}' as blob));
insert into kv values ('mdpdsl_keys', 'a7937b64b8caa58f03721bb6bacf5c78cb235febe0e70b1b84cd99541461a08e', cast('aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa' as blob));
insert into kv values ('mdpdsl_blobs', 'aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa/result', cast('{"start_value":7.0}' as blob));

-- One that is queued again after a crash.
insert into kv values ('mdpdsl_open', 'bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb', cast('{"id":"bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb","task":"solve","parts":1,"created":1700000002.0,"size":140,"key":null,"digest":null,"outcome":null,"attempts":0,"finished":null,"expires":null}' as blob));
insert into kv values ('mdpdsl_blobs', 'bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb/input', cast('{"task":"solve","parts":1}
{"options":{"discount":0.75},"changes":[{}]}
discount 0.5
states here
start here
action stay {
  here -> here reward 1
}
' as blob));
insert into kv values ('mdpdsl_attempts', 'bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb/0/0', cast('{"state":"crashed","beat":0,"progress":null}' as blob));
insert into task (queue, data) values ('mdpdsl_meta', cast('{"job":"bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb","step":0,"attempt":1}' as blob));
