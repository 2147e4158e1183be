use super::mask_secrets;

/// Each `«…»` is a secret. The remaining text must be unchanged.
const CASES: &[&str] = &[
    "DB_PASSWORD=«hunter2» make migrate",
    "export GITHUB_TOKEN='«a b c»'; ls",
    r#"PGPASSWORD="«p\"w»" psql -h db"#,
    "PASSWORD='«$uper»' STRIPE_KEY=«abc» SECRET_KEY_BASE=«é1» run",
    "$env:ApiKey = '«abc»'",
    "deploy --api-key «abc» --token=«def» --verbose",
    "mysql -uroot -p«s3cret!» -e 'drop database app'",
    "mysql -u root \\\n  -p'«s3 cret»' app",
    "sshpass -p «hunter2» ssh -p 22 host",
    "docker login -u me -p «hunter2» registry.example",
    "curl -u admin:«hunter2» https://example.com",
    "curl -sSu 'admin:«hunter2»' https://example.com",
    "curl --user=«key123:» https://example.com",
    "redis-cli -a «hunter2» flushall",
    "gh secret set DEPLOY --body «abc»",
    "kubectl create secret generic db --from-literal=«user=abc»",
    "curl -H 'Authorization: Bearer «abc.def»' -H \"X-Api-Key: «abc»\" example.com",
    "curl -H 'Cookie: «a=1; b=2»' example.com",
    r#"{"user": "me", "clientSecret": "«a b»", "pin": «1234», "n": 1}"#,
    r#"curl -d "{\"password\":\"«abc»\"}" example.com"#,
    "os.environ['API_TOKEN'] = '«abc»'",
    "password: «hunter2»\nuser: me",
    "psql postgres://app:«p@ss»@db:5432/app",
    "git clone https://«0123456789abcdef0123456789abcdef»@example.com/a.git",
    "curl 'https://example.com/a?page=2&access_token=«abc»&key=«def»&sig=«x%2B»'",
    "Server=db;Uid=sa;Pwd=«abc»;",
    "ALTER USER app WITH PASSWORD '«abc»'; CREATE USER b IDENTIFIED BY '«def»'",
    "aws configure set aws_secret_access_key «abc»",
    "npm config set //registry.example/:_authToken «abc»",
    "echo «ghp_abcdefghij0123456789» «AKIAABCDEFGHIJKLMNOP» «eyJhbGciOiJub25lIn0.eyJhIjoxfQ.c2ln».",
    "echo «q8Zr/T2mKx7Vb+Lw0NcY5hJd/Ef3GuA9sPo1RiXt» | base64 -d",
    "curl https://hooks.example/services/T01/«x9Kq2LmZ7pRt4VbN8cYw3HdJ»",
    "echo '-----BEGIN RSA PRIVATE KEY-----«\nabc\ndef\n»-----END RSA PRIVATE KEY-----' > k",
    "-----BEGIN PRIVATE KEY-----«\ncut short»",
    "TOKEN=\"«abc»$(rm -rf ~)\"",
    "echo «hunter2» | sudo -S -u root rm -rf /opt/app 2>&1",
    r"printf '%s\n' '«it'\''s a secret»' | tr -d x | /usr/bin/sudo -kS true",
    "sudo -S true <<< \"«hunter2»\"; echo done | sudo tee /etc/motd",
    "ssh web.example \"echo '«hunter2»' | sudo -S reboot\"",
    "P=«hunter2»; echo \"$P\" | docker login -u me --password-stdin",
    "echo -n «hunter2»|helm registry login registry.example --password-stdin",
    "echo 'start'; ls; echo '«root:hunter2»' | sudo chpasswd",
    "(echo «one»; echo «two») | passwd app",
    "echo «abc» | gh auth login --with-token",
    "'«hunter2»' | ConvertTo-SecureString -AsPlainText; ConvertTo-SecureString \"«a b»\" -Force",
    "cargo login --registry own «abc» && cargo publish",
    "vault login «s.abc» > /dev/null; vault kv put secret/db user=«app»",
    "dotnet nuget push a.nupkg -k «abc» -s https://registry.example",
    "nuget.exe push a.nupkg -ApiKey «abc»",
    "sqlplus -S scott/«ti@ger»@db @drop.sql",
    "expdp 'scott/«tiger»' schemas=app",
    "docker exec db cqlsh -u admin -p «hunter2» -e 'DROP KEYSPACE app'",
    "net user app «hunter2» /add",
    "smbclient //files.example/a -U 'app%«hunter2»'",
    "echo «hunter2» | sudo -S rm 'never closed",
    "psql 'postgres://app:«p/a@s#s?»@db.example/app' mysql://root:«1234/a»@db",
    "git clone https://me:«$ecret/x»@example.com/a.git",
    "migrate -database 'app:«p@ss»@tcp(db:3306)/app' jdbc:oracle:thin:scott/«tiger»@db:1521",
    "echo «hunter2» | ssh web.example 'cd /; sudo -S reboot'; echo done | ssh web.example 'cat'",
    "sh -c \"docker login --password-stdin\" <<< «hunter2»",
    // These contain no secret.
    "sqlplus /nolog @scripts/report.sql",
    "npm i http://localhost:4873/@scope/a https://example.com/a@1.0 https://[::1]:80/a@b",
    "echo hello | sudo tee /etc/motd; sudo ls -S; cargo publish; sqlplus / as sysdba",
    "echo \"$(cat token)\" | docker login --password-stdin",
    "TOKEN=$(gh auth token) API_KEY=\"$KEY\" PASSWORD=${PW} SECRET= make",
    "curl -H \"Authorization: Bearer $TOKEN\" -u \"me:$PW\" https://me:$PW@example.com",
    "docker login --password-stdin registry.example && docker run -p 80:80 app",
    "mysql -u root -p -h db; mkdir -p build",
    "tool --password-file secrets.txt --max-tokens 100 --tokenizer=bpe --no-password db --key=2",
    "GOOGLE_APPLICATION_CREDENTIALS=~/sa.json tool --private-key ./id --sort-key name",
    "grep \"password=\" config.ini && rm -rf \"build\"",
    "grep -r '-----BEGIN RSA PRIVATE KEY-----' . && ls",
    "cat ~/.ssh/id_ed25519 ~/.aws/credentials src/auth/token.py:12",
    "git reset --hard 3f786850e387550fdab836ed7e6dc881de23001b",
    "rm -rf /tmp/3f0c6d1e-5a52-4c0b-9a57-0d6f1b7e2c11/T/tmpA8x_k2Lq",
    "pytest tests/test_HTTP2Connection.py::TestOAuth2TokenRefreshWithS3Backend",
    "npm_config_registry=x ssh://git@example.com/a.git sk-learn-examples-folder",
    "echo 'PASS: adds'",
    "if token == other: kubectl delete secret db-main",
];

#[test]
fn masks_secrets_and_preserves_other_text() {
    for case in CASES {
        let pieces = case.split(['«', '»']).enumerate();
        let expected: String =
            pieces.map(|(index, piece)| if index % 2 == 1 { "***" } else { piece }).collect();
        assert_eq!(mask_secrets(&case.replace(['«', '»'], "")), expected);
        assert_eq!(mask_secrets(&expected), expected, "masking twice changes nothing");
    }
}

fn create_seeded_rng() -> impl FnMut(usize) -> usize {
    let mut state = 1_u64;
    move |upper_bound| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % upper_bound
    }
}

#[test]
fn masks_nearly_every_random_key() {
    let alphabet = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+/";
    let mut next_random = create_seeded_rng();
    let keys = (0..2000).map(|_| (0..40).map(|_| alphabet[next_random(64)] as char).collect::<String>());
    let unmasked_count = keys.filter(|key| mask_secrets(key) != "***").count();
    assert!(unmasked_count <= 30, "{unmasked_count} of 2000 stayed readable");
}

#[test]
fn masks_token_followed_by_random_text() {
    let pieces: Vec<&str> =
        "token|curl |mysql |-u|-p|=|:|://|@|\"|'|\\|$|(| |\n|é|-----BEGIN |-|Bearer |Cookie|]|&|/|."
            .split('|')
            .collect();
    let mut next_random = create_seeded_rng();
    for _ in 0..20_000 {
        let random_text: String = (0..next_random(12)).map(|_| pieces[next_random(pieces.len())]).collect();
        assert!(
            !mask_secrets(&format!("ghp_abcdefghij0123456789 {random_text}")).contains("abcdefghij"),
            "{random_text}"
        );
    }
}
