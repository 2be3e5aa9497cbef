-- Known answers, in hex. The first four keys are from RFC 7914, section 12; OpenSSL and libsodium
-- agree on the others. The labels agree between post-rs's kernel and the scrypt-jane library.
local vectors = {}

vectors.keys = {
  {
    cost = { n = 16, r = 1, p = 1 },
    password = "",
    salt = "",
    key = "77d6576238657b203b19ca42c18a0497f16b4844e3074ae8dfdffa3fede21442fcd0069ded0948f8326a753a0fc81f17\z
      e8d3e0fb2e0d3628cf35e20c38d18906",
  },
  {
    cost = { n = 1024, r = 8, p = 16 },
    password = "70617373776f7264",
    salt = "4e61436c",
    key = "fdbabe1c9d3472007856e7190d01e9fe7c6ad7cbc8237830e77376634b3731622eaf30d92e22a3886ff109279d9830da\z
      c727afb94a83ee6d8360cbdfa2cc0640",
  },
  {
    cost = { n = 16384, r = 8, p = 1 },
    password = "706c656173656c65746d65696e",
    salt = "536f6469756d43686c6f72696465",
    key = "7023bdcb3afd7348461c06cd81fd38ebfda8fbba904f8e3ea9b543f6545da1f2d5432955613f0fcf62d49705242a9af9\z
      e61e85dc0d651e40dfcf017b45575887",
  },
  {
    cost = { n = 1048576, r = 8, p = 1 },
    password = "706c656173656c65746d65696e",
    salt = "536f6469756d43686c6f72696465",
    key = "2101cb9b6a511aaeaddbbe09cf70f881ec568d574a2ffd4dabe5ee9820adaa478e56fd8f4ba5d09ffa1c6d927c40f4c3\z
      37304049e8a952fbcbf45c6fa77a41a4",
  },
  {
    cost = { n = 2, r = 1, p = 1 },
    password = "",
    salt = "73616c74",
    key = "f6",
  },
  {
    cost = { n = 4, r = 2, p = 1 },
    password = "7077",
    salt = "",
    key = "1efbfaf681e635d8aec152b819d4579e97f9a100b5791469229e4ea6a06201",
  },
  {
    cost = { n = 16, r = 1, p = 2 },
    password = "85c8de88d28866bf0868090b3961162bf82392f690d9e4730910f4af7c6ab3ee4354b49ca729eb356ee3f5b0fbd29b66\z
      769383e5e401b1f85e044c92bb5231",
    salt = "f0ffa34335ef979fcf79a200874749da",
    key = "d51ea305c59dbfbf9180a78bc80d53977a57e03be7ff74205f20aa7bae9f2b724d",
  },
  {
    cost = { n = 32, r = 2, p = 1 },
    password = "a5c1009bf9fce98b7930ae5fe7aa7ca06c7689fe2bd9be8a75373f1a8ffae45438abc6fa3c67f0146a0d36ce6c891dd7\z
      13cec2456c56b2c47ba5faa658551fbb",
    salt = "5943bb0f0a00c1990d9a1057656bd983b8fbf44363127d15848d3ba54c3561b1000d4dc7adf3fb674e4602341a172ca3\z
      2b5040",
    key = "a98bc1e7dfde0abbc393cbba844208ffec86c97e7838497d8fb98ccfc94110c3",
  },
  {
    cost = { n = 64, r = 3, p = 1 },
    password = "bb2b536f0606a0910bf4b98c74c75e966d0fbcd792ca55e3c768ca2e92234d504a4e4a7f09aac8705175ae1fb69be140\z
      4c2e031c2f9cf219ed441dfda3a3ed6d9b",
    salt = "2c6c3bcd720350d73d4f46724c098901a788d00e2c25ed9d6b789af2c9dc0982e8af735e9ad10793462a46c1e674db25\z
      841a6d9d",
    key = "8fc6859776e4655e222dd572a9cbb7e89637eb2d7a4c4e4202b513ea13b3c411c8f88f0e5423ef1cbd8b49fd3dc7893d\z
      1599489f998788d111c40b18b3ab085df4d6c957420f6c0118ef9c7e8096863e74fb1e8891a83edceef99d773a3f8b9b\z
      641de235",
  },
  {
    cost = { n = 128, r = 8, p = 2 },
    password = "7a529e89a30f8e715331b98032cbda633e3625c51414cbfa8843a568bd39374cf7f605159892618d6e33beb0c135fd28\z
      54b89385dc1189752e08a87229c1a0f461604e3755dc8188a3c1462d8581d1a2a1e01ca82cbe0fc16a06ac8ad19942e0\z
      865db4c770731337fdfe0fdfb18a9d22daf8b98b8ae780f739460b6b0fc6f32ce7d5e6f7f9b5f5727cec3ce5284b54fb\z
      afdbff0d64397e04cd0b2d09431f2705f8dfdfcdff6287be51ea0de0939804f364f4775e9b541e0d22b79312a57f77b8\z
      3c594bda0c23d3bc",
    salt = "ed6dba4b983e0e45039b17d4ff85c81f9a829797def86339dec4b4d0f596625c144f7961de34d6f680d77fc61a50eacb\z
      dec3e292c9190391f7170ba8c1318717c801b36af9a09630296f4495a6b7b65b58835382cd367d8e429e0b541ca06238\z
      4e62e0adc0630eba077288b9ffcddd3e3467055e872620db4fdd25df1662982b14ac98ea217c70e7696ccfb7105dd508\z
      0986b285e046144ddeff3dfd515d01cac28c517cf1396712c9dc4b1947a7b859eb6e138c1f3a054f8c24895168bc357f\z
      3bbb7591181001cc",
    key = "b29ed14ad72c8881b29581c775f941a028ec842c7e7f33035202b3e8995ba638884079245222ea3bded376217411fccb\z
      52b7e6ab9165b2edfe78acf49dc8a1c0",
  },
  {
    cost = { n = 256, r = 3, p = 5 },
    password = "610062000063",
    salt = "007300",
    key = "1c315c7a8d8a541af49d1533543a26df68ccbfc75fa55eabba22c37a96bfc8e399",
  },
  {
    cost = { n = 8, r = 1, p = 5 },
    password = "000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000\z
      0000000000000000000000000000000000",
    salt = "0000000000000000",
    key = "b317ba96f523e598a91a4d4bb67617c114ac69ba72fa470dd42bed00037c35",
  },
  {
    cost = { n = 512, r = 16, p = 1 },
    password = "72207369787465656e",
    salt = "78ac692a457de231fd8e5bda490a1d0fdb6d1274d505385ae196d821fbd2aa51f81c95adec0965af0a16f3c159c54abe\z
      e3cc42c8402dced854dc344f",
    key = "20604e900c1b86b8065208ec522910fe295c977adc01b5c3afe1023c638113e571d697c393a067c9b4118c64a50e8859\z
      9a6961d4fa3111fcd6606ac9dc1cb8e28c7747aee0becf03f44c6e9a9cbdaf5405c6c692e57d74a79c1fd013f17fef45\z
      4f9cd404",
  },
  {
    cost = { n = 16, r = 16, p = 2 },
    password = "60e284f4daedb9f6afcd8fe698f7dc7fffa8503cb41d4a83709bbbbd449aa8434278570ab968ed978867fc265a169bf7\z
      3197ec666a225a",
    salt = "ac20c8330b5c6c163747281430fa7a9c549ca49ee7d675dbb4511b1cd411a6156c33dcac7ccaf72125281cadeff6185b\z
      2cf15b2bffe7aba5746556cefc204f60",
    key = "ce",
  },
  {
    cost = { n = 1024, r = 8, p = 5 },
    password = "70c3a4737377c3b67264e29883",
    salt = "5238d98fc5871541974a81275dd5f1eae54c57ebb0393fae9c6fa78accfc09d66351d6420d142cc20b07492434b7b13b\z
      e65b47838d82e8bdfe03dc",
    key = "78b68b5b80245ed3f6c47bae12cf8c631ee652bfd47ea31af8122dd8f185be17f8",
  },
  {
    cost = { n = 32768, r = 1, p = 1 },
    password = "c5c955987cf895c48f31a150f56f57b61c793fdca932fe909ad487bbdc3dc66a5f0051fe68d533cab9c9b59d7bdf7c4b\z
      8cb8796362793bd4d83713dbb00c559668c7d8c321fae0a008c2e6019ceaf3dba2f88ade66862acd751b70f710797829\z
      2c4565436bcab78825744946eebe2a25ac8103674f8052",
    salt = "68f8ea7d3b0bd13eb9d7f9c131dccbbac2dc89940edc3d70201fded5363d3e44dacb6b1193ab05d6dc9648c09e59baf1\z
      8707e7d3f1f64d441f79d39384",
    key = "b49333200d1a0de2c05d8072c4b7275894778475de9aef6cad7ef0f205122beab33e70a904eed253a98d68a85c4aef90\z
      b9a1a861186d013ad6248bf42185031768",
  },
  {
    cost = { n = 2048, r = 2, p = 2 },
    password = "a0b20673d0b9a9642857aed7faf41ed2c739c5f23ac9e946281c23fd7f88fb5fcda259170e4e0ae739de6372eefc4c13\z
      844fc2dd1c43eea3fc8ee11b032307f5d29c911307b3b3a1d15d8674b238aea974d5b23e62d6036bbf22d35b36e01772\z
      ea311d0619055207e5effca1c2b390320fe9f105a5671b44",
    salt = "f8",
    key = "d3c777960776a014f0a2473ef361c7621d788efb166ddd5dd00fab08035ad6e3",
  },
}

vectors.labels = {
  {
    n = 2,
    first = 0x0,
    commitment = "0000000000000000000000000000000000000000000000000000000000000000",
    labels = "ff29deee2578176c8c7d9495164e88213859c3db4b0fe3cdfdd27818b26943a6\z
      eb665e438dcd38363f8b73e7105dc84ce9d629396a6d621c606eddc07e079792\z
      2252a78682594920344d2558dd991339526da087b68784cf557b46364f75300a\z
      a6b3531becdfe21c2f3aa1c082f46f3b9b0b7a0f0b85374be7906a543779d372\z
      8430f783f3ff83379406e1dc698ec3be6cdfa55ed12e5fca8e2c2cd20d4e58a7\z
      3097a922a7c1182a514ff4800f2d8b04ee18f6c68cfd85664db844dd3d526ab0\z
      10174ce299355979380b5180825283b1a8b7c466047fd94babd9f893c7c98fe0\z
      41c6ea08a781c8108872daa22276b70680210f8de20bd713fc03886151929de0",
  },
  {
    n = 8192,
    first = 0x0,
    commitment = "0000000000000000000000000000000000000000000000000000000000000000",
    labels = "8c7b34d495266b23799ddaddc2a1836babdd6719c20aca272b42e9d9675ad2b7\z
      82032392c5605bfbfed09343fa06f086ff881bab4e77f3b0c6ff408c369bf4d3",
  },
  {
    n = 16,
    first = 0xFF,
    commitment = "ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff",
    labels = "f41865d420a14ad039a37a9f9b7f04ecd0bb5373c3e4021e732d462678b516c5\z
      01a7a5bdd5d4bcb30a66eadab004bed21e17c75a58fe48b22d7257c2e0a48bac\z
      0155bd558b2a817fde1c64b0a159cdaf8220f19795a73fb6eb1b51ee24e14cdb",
  },
  {
    n = 4,
    first = 0x1,
    commitment = "0289e21e62d0db827f3a761000ca37e54b06616da1a6bc1823b23adf419112d4",
    labels = "00bd1f87f326caee2ab4422fffaee327d019c2847b81323edbf610d67eab085c\z
      73777318238fb6c4254c38914225cf6ded79792306d5410b662af09b773573fd\z
      69eae47063b9292df8add9e41a97428bd70f7d69df49114ea9ec901a0d2364b5\z
      7bdb1a3948f5f1019a05d4f366f8169fd816815191dd4e8b433f7d8c002a0d02\z
      788bb619dea7164a8d13b3b8e5f1a9fe037b11fba4ad26cc6dc932015f54dd79",
  },
  {
    n = 64,
    first = 0x7FFFFFFE,
    commitment = "433b1a1f96c9964eb8b4d876902e610450d1c31ded42cc67978f216a94df6571",
    labels = "0382703e6f4faea8ae3793e3b1efd5efc61fca9950a1a83cf53c94a44b98cd77\z
      d0eba262ea47c6c5b74d7eb590271027558dbd50d2c7c533a914cfab5bb1430b\z
      7aa9d18ac0795d2e7e397e408fbcd2bf3061c5bc1ea6bb29e8b736b974115564\z
      b40f46f24e6fdeea4e165049cdf52dbebf0b1a0a89d31ed3c7243d6bb8107681",
  },
  {
    n = 32,
    first = 0xFFFFFFFC,
    commitment = "f10fe12fedd9ef13232b3faca52ffb9ffe06c2ac99570d8f136d559815f24023",
    labels = "65e46bf694fb6792d770e535414dfab218642d1d92aae87a90f7e8fcfff9ab3c\z
      1c4252c4cb4097e6a90c1abb55ea315c1aa21662af369589101735f936edeaca\z
      da39f2ec355f20f78633747435ad6a7a08f4bd0f5c63b9552dc24724e20ff2df\z
      1f8a122511c018413d6b85957c92168297333b290f8e9dac8ece5191abd67593\z
      835c9eab414940a28ef7a786c7ce6d8a80e378d6a7123601f8015fad361219c6\z
      a2ad30265a68a1f4429ab135e598149ff61e215a89ac708bf54ab3cf7a0ef7f0\z
      9048872fee1e14e7e7fe3661be808053cd1c8c58fdb359bd2ffb6d40b4419803\z
      ee4169024f2ae026fe43a9f1cfeef5cb97040dc6589fa1ec75abe6b9dc7b37b1",
  },
  {
    n = 8192,
    first = 0xFFFFFFFF,
    commitment = "7e4e4adf96cddf184eb8d8f9fbb20ab19dfba14469105eb556697cebac3c4085",
    labels = "89de41e0abd9dbe01eebdc5fd5908b39fb161fbe10ae2bb138d57f5c17c075dd\z
      14ac11750300450ca437b0dbb1890b9d094ac8549f360ffd650a3221f1bfe17e",
  },
  {
    n = 128,
    first = 0x1FFFFFFFFFFFFF,
    commitment = "e75fc0d1d1317ca2623c369ab95c209d1ecadb9aab00d5b8cd6e6fdba3ef0d34",
    labels = "944662f98c1e3cc8af7ce5efc0ac20aa2443777fd59946843cfb186506bb5713\z
      07a6b6e0800f4db5e4892de9ab62b67d69405f52b13fbb3987809b4b27460d23\z
      6add76ec6096a6971c1bd6209cec0429aa9719654792065cf0d273325370917f",
  },
  {
    n = 256,
    first = 0x7FFFFFFFFFFFFFFE,
    commitment = "72e71f9d3524330e568d3a97ed54fd724a3a139d045347f004b62d374bca8d48",
    labels = "828306bbbd53f23a331c78c86b87a487e7fbeafce23c833c8cecd5c142c2e20b\z
      6a4953f7607d3de8c925665637d8d925a2e662a15168e3ba4468848b54c44a4f\z
      9eb197974c4032ff12669ed5fa1ccccb3466c783c231447b90ae0677aeec98b0\z
      e9dad73ddf0fea7718c3297b25815075270ea5e9cea473519919aa6a90b7c142",
  },
  {
    n = 8192,
    first = 0xF123456789ABCDEF,
    commitment = "e0ba09eb2b6ab59a50e3be5657ae22b00909a104ed31cc281adb376f48ef1593",
    labels = "e2cff73ebd138649cfb805c0b293ba51ea24bf17247b30be107b7aaadb0815f6",
  },
  {
    n = 512,
    first = 0xFFFFFFFFFFFFFFFB,
    commitment = "2da0c6c05f4d650279db198dfc8f73435c9b50036bf1aa9e16da03e26f41b9d0",
    labels = "cc740ea7e329bf70a23cfb7a1108873be4ab84cbf82434b2aefc6baedb930c2a\z
      dd5f497dbae4a600b0f147197801f6fe96dfbf0bee1cdb8354ee4f46673436f4\z
      86594d5dc897a8b7ddfc65eaf56e6c6511681a68136762a1664f7e30daa6fa46\z
      1ad9dd2a527b7004b7c6411224c3013212dda31dcd4b9f76e3224ebedeb99ce7",
  },
  {
    n = 16384,
    first = 0x2DFDC1C35,
    commitment = "428dc4694889d604b3fd8323b925c8f3b87af949600a940aa7d16ee66dc3f6e9",
    labels = "99b063fbcef002f87d66c94d872ca852cf4d91194bf2a134e3e2e2d8aa73cbe7",
  },
}

-- `files` are SHA-256 sums. The last has no nonce among its own labels.
vectors.directories = {
  {
    options = {
      node_id = "7469e4d2f2da2cd33a64b2ddba3d73918fea3feeb26c571c17e4d3ef794f07bc",
      commitment_atx_id = "b8783339c7e59f1f98dd29b332689ed8751cc8e14708370b62955dcbd8316c3d",
      labels_per_unit = 128,
      num_units = 4,
      max_file_size = 2048,
      n = 16,
    },
    commitment = "361c321e91d2af4de3f03f293863304a0c7fa2ee18e1488c7345dc4a66e82fb4",
    threshold = "0400000000000000000000000000000000000000000000000000000000000000",
    nonce = 150,
    files = {
      "32ae9cb25ee432155e6988b0114b5ffe965f40c606882bcecad7dd66d0f4fedb",
      "01e831892fd41ebbc9e38e2bb5dbb7d3ad65e8368d0c1f9a888cb34a7e041a3d",
      "eebd09cea3903a1f5c22eea67a0c3b7531fcd172e6c6ca0c1efcc67d533d1b1e",
      "134336761bdf7711aafc89dac21f136408f254f902ab251a16372bcfc11e0731",
    },
    metadata = '{\n\z
      \t"NodeId": "dGnk0vLaLNM6ZLLduj1zkY/qP+6ybFccF+TT73lPB7w=",\n\z
      \t"CommitmentAtxId": "uHgzOcflnx+Y3SmzMmie2HUcyOFHCDcLYpVdy9gxbD0=",\n\z
      \t"LabelsPerUnit": 128,\n\z
      \t"NumUnits": 4,\n\z
      \t"MaxFileSize": 2048,\n\z
      \t"Nonce": 150,\n\z
      \t"NonceValue": "0054139f114364ec6de2a6bf86d258c4"\n\z
      }',
  },
  {
    options = {
      node_id = "2a13af09f938bbd2dd8a06400e24cae19c193a811b0329480c30b65aeedc3b7d",
      commitment_atx_id = "2cde31d1a2a62203548b13e4e9777c32b0ef990beb5435c43b28d9ba6b4a264c",
      labels_per_unit = 100,
      num_units = 3,
      max_file_size = 1040,
      n = 8,
    },
    commitment = "873b90fe8bd9a0dbc7800cdd608548a6a45a01aede49c690961be3d12a81f07b",
    threshold = "06d3a06d3a06d3a06d3a06d3a06d3a06d3a06d3a06d3a06d3a06d3a06d3a06d0",
    nonce = 39,
    files = {
      "9636d249911cd11fb64a44a590183e74ffa6e2b87b0dcbd123f62f4d7091f84c",
      "ecfd920cad92f00fdec51b8c80d74a53cdeab117b3f41a06c1733357cbd2daac",
      "0908f3f2ea90883dd5d9b91f0f7dd93e0f76632078d801618162c0ae9b4bfea9",
      "5f728de20aec8f074eefeef9ef3a8b8e29cc584e12ba2870d5bb243d7ed0fa94",
      "b9eef6fe5d85c8653aa835c1134b4e46e400faa63243e6ee68a7de271bcd15cf",
    },
    metadata = '{\n\z
      \t"NodeId": "KhOvCfk4u9LdigZADiTK4ZwZOoEbAylIDDC2Wu7cO30=",\n\z
      \t"CommitmentAtxId": "LN4x0aKmIgNUixPk6Xd8MrDvmQvrVDXEOyjZumtKJkw=",\n\z
      \t"LabelsPerUnit": 100,\n\z
      \t"NumUnits": 3,\n\z
      \t"MaxFileSize": 1040,\n\z
      \t"Nonce": 39,\n\z
      \t"NonceValue": "003a2b2cf1ced59be414fabf8f4a8376"\n\z
      }',
  },
  {
    options = {
      node_id = "64c517d34d434ab75985f45423d3bb725dec1dd83c09164c3d524c2727606df4",
      commitment_atx_id = "63c26aa2291c55f4a960f4604d0edc3a34ecd160308a4d9ca4f73eadd1ed270e",
      labels_per_unit = 48,
      num_units = 2,
      max_file_size = 1024,
      n = 2,
      batch_size = 64,
    },
    commitment = "2a801a50cc7f758f1ad9a721da9a6bfef2940808c276a93956adc0677c7ff942",
    threshold = "1555555555555555555555555555555555555555555555555555555555555550",
    nonce = 97,
    files = {
      "8c2accb5c96481ef4e5ef9e08ab57b6ea4c453b8fe9365165095b5f5e17ce89c",
      "618f28018ab0e8b6989c812b2e507644b7ba7d2b346b5b9bda40f1855bbbbc9a",
    },
    metadata = '{\n\z
      \t"NodeId": "ZMUX001DSrdZhfRUI9O7cl3sHdg8CRZMPVJMJydgbfQ=",\n\z
      \t"CommitmentAtxId": "Y8JqoikcVfSpYPRgTQ7cOjTs0WAwik2cpPc+rdHtJw4=",\n\z
      \t"LabelsPerUnit": 48,\n\z
      \t"NumUnits": 2,\n\z
      \t"MaxFileSize": 1024,\n\z
      \t"Nonce": 97,\n\z
      \t"LastPosition": 96\n\z
      }',
  },
}

return vectors
