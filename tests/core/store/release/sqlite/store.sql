BEGIN TRANSACTION;
CREATE TABLE dw_events (
	seq BIGINT NOT NULL, 
	at BIGINT NOT NULL, 
	kind TEXT NOT NULL, 
	incident TEXT, 
	actor TEXT NOT NULL, 
	text TEXT NOT NULL, 
	data TEXT NOT NULL, 
	hash TEXT NOT NULL, 
	PRIMARY KEY (seq)
);
INSERT INTO "dw_events" VALUES(1,1772431200000000,'domain_rules',NULL,'dw-gate','Domain sales is at L2, decided by sales_lead.','{"approvers": ["sales_lead"], "autonomy": "L2", "domain": "sales"}','44b059c8c06c0de7ec7bb3571c0748bee885ca0623b802ac865d176132f03419');
INSERT INTO "dw_events" VALUES(2,1772431200000000,'domain_rules',NULL,'dw-gate','Domain trial is at L1, decided by any named person.','{"approvers": [], "autonomy": "L1", "domain": "trial"}','df1ad136c181e86571e109cb3f83833f38306f3958ba7cb160a092701010a7af');
INSERT INTO "dw_events" VALUES(3,1772692200000000,'opened','INC-1','dw-gate','main.resolved failed: unique id is 20, expected at most 0 (surplus rows).','{"holding": true, "reached": ["main.resolved", "resolved_report"]}','fd52acb7ef5ae47059add6bcd50b09dc4ec0108cfe60a698b4de6ef87419159d');
INSERT INTO "dw_events" VALUES(4,1772692200000000,'plan_proposed','INC-1','dw-gate','Plan e99170c304588e84 proposed.','{"asks_again": false, "plan": "e99170c304588e84", "record": "2971e460e2a3152fde0fcc3f87115c7fc026fea55cbd5d8a72e6edd40641861c"}','75964059ddcb626919190b3f91ea902cadd07cbac172b33bd8d1bf1b49a9c364');
INSERT INTO "dw_events" VALUES(5,1772692200000000,'diagnosed','INC-1','dw-gate','Cause not found.','{"record": "db9c920b7314fa927d1a629c963bd754c7844a2c895ed94d00f33173811e7d44"}','897608a470f07544be50e8e2d15ce0d19a53ee07be5ddb28ec7c63a1bb66fb07');
INSERT INTO "dw_events" VALUES(6,1772692200000000,'approved','INC-1','sales_lead','sales_lead (self-asserted) approved plan e99170c304588e84: Loaded twice, in the café''s feed.','{"decision": "approve", "identity": "self_asserted", "plan": "e99170c304588e84", "reason": "Loaded twice, in the caf\u00e9''s feed.", "record": "7067a219bd18d11998b5722cee7f31f30e3e188eaf6fedd09dd5e8a424b3ac98"}','5b550c89b5ef30285f4394780d62694189c6c178b629cdd9da0568a12a25f397');
INSERT INTO "dw_events" VALUES(7,1772692200000000,'rebuild_queued','INC-1','dw-gate','Rebuild dw__INC-1__e99170c304588e84__1 queued for Airflow DAG build_shop.','{"automatic": false, "record": "b0c29f0516ab4c2cf319b8a92fb9203e1f4eeade23e542e97c610b06c58e956e", "run_id": "dw__INC-1__e99170c304588e84__1"}','9660fbdb527186ad5a40ceb3d9fad4574e043649eda7b9c5fb3707698ca1e136');
INSERT INTO "dw_events" VALUES(8,1772692200000000,'rebuild_launched','INC-1','dw-gate','Rebuild dw__INC-1__e99170c304588e84__1 launched.','{"record": "407909ac5fe7860aaef667d751da6eef36fdaf2a5d8f4196fb2aa6451c0b3a94", "run_id": "dw__INC-1__e99170c304588e84__1"}','5e833c9e97bc25acc47497d9291fc843ae102c3aac04d2b4c4d04e127e0c5abf');
INSERT INTO "dw_events" VALUES(9,1772692200000000,'rebuild_finished','INC-1','dw-gate','Rebuild dw__INC-1__e99170c304588e84__1 finished.','{"record": "d0ad7bf7b10a86db34703510f18bcce30624383369cfd8835c27db3c71dee339", "run_id": "dw__INC-1__e99170c304588e84__1", "succeeded": true}','daf365881a7b0e4e39baa990353257a6296855826eb0d6ded667fa10723e0952');
INSERT INTO "dw_events" VALUES(10,1772692200000000,'resolved','INC-1','dw-gate','Verified: the checks pass again, and the hold has ended.','{"record": "777672714a0c7ec7a0285685a0bbaab3d586835c90491a4770de4cb4710d380b"}','7614774cfffa49714c9be9370fe9ec190aab9d05de77d4155bd113f13fbd3b2c');
INSERT INTO "dw_events" VALUES(11,1772694000000000,'opened','INC-2','dw-gate','main.opened failed: unique id is 20, expected at most 0 (surplus rows).','{"holding": true, "reached": ["main.opened", "opened_report"]}','c5aaa6731a8c88e5419dbc20e193db050674c5455b098e5ec73b14b38423936f');
INSERT INTO "dw_events" VALUES(12,1772694000000000,'plan_proposed','INC-2','dw-gate','Plan 43eae31083843e40 proposed.','{"asks_again": false, "plan": "43eae31083843e40", "record": "55ccb63e8cd28210cb559d5628acef738e700bebc281bd2b47748823eacf3078"}','ae0a0bb99349d24fd4a8e2dbc50468d767a27b36fb676b5c909d9e4f27c212e4');
INSERT INTO "dw_events" VALUES(13,1772694000000000,'diagnosed','INC-2','dw-gate','Cause not found.','{"record": "bf4341bea48c2684d941662fdd8da31e8014e1cc6c2bfd1ba9fdc1466436c70f"}','23a2f14b8f42649feebb4c2ec650a5a99560d06dcd3bea3b815db0453e0ac659');
INSERT INTO "dw_events" VALUES(14,1772695800000000,'opened','INC-3','dw-gate','main.approved failed: unique id is 20, expected at most 0 (surplus rows).','{"holding": true, "reached": ["main.approved", "approved_report"]}','18732abf48eef0b67eefe00eab66def44d09aa6aa8db27736b3e06dc183c54ab');
INSERT INTO "dw_events" VALUES(15,1772695800000000,'plan_proposed','INC-3','dw-gate','Plan edeeb1b3454959a7 proposed.','{"asks_again": false, "plan": "edeeb1b3454959a7", "record": "355d2ca9fabe33c62bbfe0af025046e69490565280d40d300bffa4fb3f188e19"}','2a9cb272526da11557dac856ede4c26e6c9905b3b083ed65e08b4df3848dd417');
INSERT INTO "dw_events" VALUES(16,1772695800000000,'diagnosed','INC-3','dw-gate','Cause not found.','{"record": "312958acb948b030c81cdf8f600210a44642b93af95bca489bc4ef705fb0a5ae"}','869fb294eb78445540b500516a99a3debf76a0c298366db1ccf296930046f951');
INSERT INTO "dw_events" VALUES(17,1772695800000000,'approved','INC-3','sales_lead','sales_lead (self-asserted) approved plan edeeb1b3454959a7: Loaded twice, in the café''s feed.','{"decision": "approve", "identity": "self_asserted", "plan": "edeeb1b3454959a7", "reason": "Loaded twice, in the caf\u00e9''s feed.", "record": "20aef4aa5608796db6635406502dc52f6c22f34268535eab8a4be4ddc5f73956"}','cafc3b85425efd68f2be5ae536cf72e3c037a75033ce09e797b14893dd7c067a');
INSERT INTO "dw_events" VALUES(18,1772697600000000,'opened','INC-4','dw-gate','main.claimed failed: unique id is 20, expected at most 0 (surplus rows).','{"holding": true, "reached": ["main.claimed", "claimed_report"]}','bb16ded1489c8f405809225ccae48f35beeaa739545c7d905e79110d0b56d4d9');
INSERT INTO "dw_events" VALUES(19,1772697600000000,'plan_proposed','INC-4','dw-gate','Plan 3f7e8b88df0f88d9 proposed.','{"asks_again": false, "plan": "3f7e8b88df0f88d9", "record": "d318ecbdb819233fc711226790c923601dd70b238bb1675b5f05d9eb3524442f"}','8477f40633618b71ad3f3ab4ddc655c6df15fee208a288a8ad81a9c98e9e5bdd');
INSERT INTO "dw_events" VALUES(20,1772697600000000,'diagnosed','INC-4','dw-gate','Cause not found.','{"record": "ec33cdca4b4cdad9af7b7de1db4777bc8b20e61f6d4c71f0c711cfb2fc5297c1"}','fe6b8988d69c4a63f895e117e8b8993f26602e1d50154a2d72be9a0001a4fc91');
INSERT INTO "dw_events" VALUES(21,1772697600000000,'approved','INC-4','sales_lead','sales_lead (self-asserted) approved plan 3f7e8b88df0f88d9: Loaded twice, in the café''s feed.','{"decision": "approve", "identity": "self_asserted", "plan": "3f7e8b88df0f88d9", "reason": "Loaded twice, in the caf\u00e9''s feed.", "record": "3d7975b4479bfb4aecb8f59c8eb683a049a965255c10e93ac5639cef1aea8a83"}','130dda95a1471fca9522329241ad2c0130923cf8fdc5fd0313066e0f5566f7c4');
INSERT INTO "dw_events" VALUES(22,1772697600000000,'rebuild_queued','INC-4','dw-gate','Rebuild dw__INC-4__3f7e8b88df0f88d9__1 queued for Airflow DAG build_shop.','{"automatic": false, "record": "341c01c3f88035b1c64fdbde757dea106d4792114a9446cb1fe7448774fa8055", "run_id": "dw__INC-4__3f7e8b88df0f88d9__1"}','eebe25a4a5cbca8e5adf6798dcf3d7f52a2ba63dc79681d9062fb88192df0331');
INSERT INTO "dw_events" VALUES(23,1772699400000000,'opened','INC-5','dw-gate','main.launched failed: unique id is 20, expected at most 0 (surplus rows).','{"holding": true, "reached": ["main.launched", "launched_report"]}','3114cad8e9cb3130fe696d0d56fe2398adeeef2342a013671f17dedce290d8a8');
INSERT INTO "dw_events" VALUES(24,1772699400000000,'plan_proposed','INC-5','dw-gate','Plan 093951b917a32f7c proposed.','{"asks_again": false, "plan": "093951b917a32f7c", "record": "28ad5616632b1c284260c749523aa815d0eeefdf296b322e334a07535089e4d9"}','42b44e454d85653e03c67eab24fb5b2f6556047d3933788212ea458bce32d60f');
INSERT INTO "dw_events" VALUES(25,1772699400000000,'diagnosed','INC-5','dw-gate','Cause not found.','{"record": "19537c8a64ff846dfddd07b62a2aaea9c3a351e5a1599fe9a886f085e7d1a5c2"}','8dc892b078620bca3ed513e0ca64c7007192ac3fce62347e769ad105d4b32afc');
INSERT INTO "dw_events" VALUES(26,1772699400000000,'approved','INC-5','sales_lead','sales_lead (self-asserted) approved plan 093951b917a32f7c: Loaded twice, in the café''s feed.','{"decision": "approve", "identity": "self_asserted", "plan": "093951b917a32f7c", "reason": "Loaded twice, in the caf\u00e9''s feed.", "record": "1f8bc0f76909a3e6522be08a5face88ebba2c95ff714c503e945b36f3c31f3e5"}','8705d84f6fb6a23d1f053082d2fa1c719dfa91472750999d756b697c6da36918');
INSERT INTO "dw_events" VALUES(27,1772699400000000,'rebuild_queued','INC-5','dw-gate','Rebuild dw__INC-5__093951b917a32f7c__1 queued for Airflow DAG build_shop.','{"automatic": false, "record": "56ae2fcb8f51854e4d87eceb7d6498207432a88d7b27ccef075d4cb045298367", "run_id": "dw__INC-5__093951b917a32f7c__1"}','5725f46625ad86aac1e1082d5f4389949ede62cde0569b344a36e91832eb54a6');
INSERT INTO "dw_events" VALUES(28,1772699400000000,'rebuild_launched','INC-5','dw-gate','Rebuild dw__INC-5__093951b917a32f7c__1 launched.','{"record": "5896fd04bf62c506d76e1fa8fb2400674173d5e6106e648c92ddf84789307cb5", "run_id": "dw__INC-5__093951b917a32f7c__1"}','03b8dcb64f8f8dabd38a37d795316c973db2ca278d8d6a3e0f16218edb859eec');
INSERT INTO "dw_events" VALUES(29,1772701200000000,'opened','INC-6','dw-gate','main.verifying failed: unique id is 20, expected at most 0 (surplus rows).','{"holding": true, "reached": ["main.verifying", "verifying_report"]}','75e0f33fd4c1f9b10df92aa9416742d9f3a490be1b40ba27ac2aea7e188aaaf9');
INSERT INTO "dw_events" VALUES(30,1772701200000000,'plan_proposed','INC-6','dw-gate','Plan bb28f942a2393e18 proposed.','{"asks_again": false, "plan": "bb28f942a2393e18", "record": "d0f0c9c0278be1e8971a71956eb344a15e0cb6d63745759fd761e7e66c5c8d2c"}','5cbfdb95543d6ed9e5b92686cb85dfddc72e0a92fa55fbfaa0414ad94c47e30a');
INSERT INTO "dw_events" VALUES(31,1772701200000000,'diagnosed','INC-6','dw-gate','Cause not found.','{"record": "4c9a419e843bf32a87a3c8dc7fb90705f96c63f170d8438924ed1ca2858e6c96"}','5cfb95319a7d7404418b7b1bae6b7fa56e0ac21a2639b105c0e4db6784925efb');
INSERT INTO "dw_events" VALUES(32,1772701200000000,'approved','INC-6','sales_lead','sales_lead (self-asserted) approved plan bb28f942a2393e18: Loaded twice, in the café''s feed.','{"decision": "approve", "identity": "self_asserted", "plan": "bb28f942a2393e18", "reason": "Loaded twice, in the caf\u00e9''s feed.", "record": "6fb1cf68df05338cb3495e809d47d7f1dee1bf93e7ad1bfabaf857daccdee210"}','5c67a1ff5f2b98dc6823307a5d3286103931184da6a1c97d948520aeacb12c36');
INSERT INTO "dw_events" VALUES(33,1772701200000000,'rebuild_queued','INC-6','dw-gate','Rebuild dw__INC-6__bb28f942a2393e18__1 queued for Airflow DAG build_shop.','{"automatic": false, "record": "0197cabd35c831c8299eb29d12e0be2e1014e3c82e841845e771e93a4759b6a7", "run_id": "dw__INC-6__bb28f942a2393e18__1"}','748a4b0968c907bc1d8678bb5fcf29fb5a34dacdbf0280e64d93623a2004833c');
INSERT INTO "dw_events" VALUES(34,1772701200000000,'rebuild_launched','INC-6','dw-gate','Rebuild dw__INC-6__bb28f942a2393e18__1 launched.','{"record": "4c3cc39ff94f414d5c51e57b1eb62e2a78e5674c0d7ebb8c18ca7699f74fdddb", "run_id": "dw__INC-6__bb28f942a2393e18__1"}','1420ac9ca73e0a5d0fe8380c9f61c1641493377d04ef14ed3caaf4164c0acd96');
INSERT INTO "dw_events" VALUES(35,1772701200000000,'rebuild_finished','INC-6','dw-gate','Rebuild dw__INC-6__bb28f942a2393e18__1 finished.','{"record": "46c0d3c6f5840c5ebccbcfd26410843a15f7a0782a5de0a09da5761ed24ac5ab", "run_id": "dw__INC-6__bb28f942a2393e18__1", "succeeded": true}','041a106da923190b27603ef63c9c56a526dcc9bad52cbb4e961a409f01d8f7f0');
INSERT INTO "dw_events" VALUES(36,1772703000000000,'opened','INC-7','dw-gate','main.watched failed: unique id is 20, expected at most 0 (surplus rows).','{"holding": false, "reached": ["main.watched", "watched_report"]}','fea233ff5ef24b9973218d682ca5f6719dd1a19e5d15e925e9e443ad2a6365c8');
INSERT INTO "dw_events" VALUES(37,1772703000000000,'plan_proposed','INC-7','dw-gate','Plan 995b82f28af377a0 proposed.','{"asks_again": false, "plan": "995b82f28af377a0", "record": "4ed92023c1e2e424d3c5be3256ec89f8bb876533aa81dbd2d703d6963cfafd13"}','5f45d325143124781383c796d365e3cfa7614a803903004ad967c2546f15c6f4');
INSERT INTO "dw_events" VALUES(38,1772703000000000,'diagnosed','INC-7','dw-gate','Cause not found.','{"record": "285390d87b21545ff8709e1c1edc89f1a958b6643d63d6b5f0797a7f8253054b"}','8b852f4addf19889e46f06f82bcd3cbf1e354c0b84eeae16db3673cf73c7a2ea');
INSERT INTO "dw_events" VALUES(39,1772704800000000,'recovered','INC-7','dw-gate','The checks pass again.','{"record": "2105ebb5e5bb76afb50a1493684b386406d1473453d83da996bc9323f70cd3f3"}','20a4122d8761253759466a64f9d61afb5bb6dd91650d13b0e24f56e2f6e65ccd');
INSERT INTO "dw_events" VALUES(40,1772706600000000,'opened','INC-8','dw-gate','main.watched failed: unique id is 20, expected at most 0 (surplus rows).','{"holding": false, "reached": ["main.watched", "watched_report"]}','f8a2584ca30e32657b654bb5b84ca0d70b15cf73cfa788690e7642e6d2e3a91d');
INSERT INTO "dw_events" VALUES(41,1772706600000000,'plan_proposed','INC-8','dw-gate','Plan 995b82f28af377a0 proposed.','{"asks_again": false, "plan": "995b82f28af377a0", "record": "e2f099f509ea2f3c86ab74cec6e40507883bdd36a9626cb586fb8613ed89a042"}','936092a7ba2e9de24dffb531c6fcdaeae67d86762df20ae74751aeff845342cf');
INSERT INTO "dw_events" VALUES(42,1772706600000000,'diagnosed','INC-8','dw-gate','Cause not found.','{"record": "52cf2d50b9d10df7fda5c93a4210091bd3f4c986ef02d0dfa9b68b2f309812f2"}','5e5884264927d8db369e7f5c3a4f594a8e0936f5e556a35ca5d53be7f1e8fe52');
INSERT INTO "dw_events" VALUES(43,1772708400000000,'recovered','INC-8','dw-gate','The checks pass again.','{"record": "3080b6e25fab210af3c669251bc02bcf478d90dd758b6c1ef5765cbff2e306bc"}','3c37e9f7dc2acfa0d9eb9704b46a4f989645c1b5f675beeb278988a97129b582');
INSERT INTO "dw_events" VALUES(44,1772710200000000,'opened','INC-9','dw-gate','main.watched failed: unique id is 20, expected at most 0 (surplus rows).','{"holding": false, "reached": ["main.watched", "watched_report"]}','d7a83850560fc5f4199428fd4a82a9b0ae23a1573343fd2d9c225c98e6b00fe3');
INSERT INTO "dw_events" VALUES(45,1772710200000000,'plan_proposed','INC-9','dw-gate','Plan 995b82f28af377a0 proposed.','{"asks_again": false, "plan": "995b82f28af377a0", "record": "ac883458462ff677b9d1dac0a0bf065912a382448dd62356c8b61988ce37123e"}','8f625df7db9816b6cf1a238ee728aa7431a53e126f4820296089963313fb1e9f');
INSERT INTO "dw_events" VALUES(46,1772710200000000,'diagnosed','INC-9','dw-gate','Cause not found.','{"record": "7750d412ba816e55e4f8edee24124e2981ff290ffc61c75dbe557627f7d3c312"}','bdd2d615db906d1ff18357c29e1d81abc7b046844d35b38a89ec76ccb0dedc5d');
INSERT INTO "dw_events" VALUES(47,1772710200000000,'check_error',NULL,'dw-gate','A check of main.unchecked could not run, so its readers wait. row_count: The warehouse has no table ""shop"."main"."unchecked"". Did you mean "main.launched"?','{"domain": "sales", "owners": ["sales_lead"], "table": "main.unchecked"}','f9f9422cd1a6f301bb2cdfc18047adcd012e7c3fd15e738636304f92496296d0');
INSERT INTO "dw_events" VALUES(48,1772712000000000,'receipt_issued','INC-1','dw-gate','A receipt was issued.','{"head": [47, "f9f9422cd1a6f301bb2cdfc18047adcd012e7c3fd15e738636304f92496296d0"], "sha256": {"html": "32a5ce95da39f80564738e1a616615250f2fd233eaae0fc4f223bd2cb7d2e174", "json": "eab8d2021fc6d33f35416c2fce273daea7fcb3d71b2bc4cdb84e9ba80fc56ed4", "md": "65f940cdb0d972d83c2e226f454a364a6304265c5227e6518a7f2c58b57b06a9"}}','f7cc4172122f16ac956d3e5e7b7fc0fa130563d2f3c8f601274122112caed085');
INSERT INTO "dw_events" VALUES(49,1772712000000000,'receipt_issued','INC-5','dw-gate','A receipt was issued.','{"head": [48, "f7cc4172122f16ac956d3e5e7b7fc0fa130563d2f3c8f601274122112caed085"], "sha256": {"html": "a58eeda13e2c9b04f11545aae02abcd3dc2589c9a71a9633c35a72d13645e81c", "json": "82c9e462cef17a1b054fd63f3f990f1063927977a6460ba799cabc821020c8bd", "md": "75d43247bc77aebf57e827a3ccc21b30c91f7eba0b38f59c8b318f5b9c421396"}}','e7feac56256d28ed6a201002a35e2ca8c77e4bb9c8fbb078d29f11b6c80e5da5');
CREATE TABLE dw_facts (
	name TEXT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "dw_facts" VALUES('rules sales','"{\"domain\":\"sales\",\"autonomy\":\"L2\",\"approvers\":[\"sales_lead\"],\"required_approvals\":1,\"remind_every\":null,\"expires_after\":\"P1D\",\"escalate_to\":[],\"allow_self_approval\":false,\"allow_self_asserted\":true,\"automatic\":[],\"earned_after\":3,\"propose_keys\":true,\"services\":[],\"target\":{\"orchestrator\":\"airflow\",\"name\":\"build_shop\"}}"');
INSERT INTO "dw_facts" VALUES('rules trial','"{\"domain\":\"trial\",\"autonomy\":\"L1\",\"approvers\":[],\"required_approvals\":1,\"remind_every\":null,\"expires_after\":\"P1D\",\"escalate_to\":[],\"allow_self_approval\":false,\"allow_self_asserted\":true,\"automatic\":[],\"earned_after\":3,\"propose_keys\":true,\"services\":[],\"target\":null}"');
INSERT INTO "dw_facts" VALUES('verified sales rerun','1');
INSERT INTO "dw_facts" VALUES('alert cursors','{"team": 47}');
INSERT INTO "dw_facts" VALUES('audit_head','[49, "e7feac56256d28ed6a201002a35e2ca8c77e4bb9c8fbb078d29f11b6c80e5da5"]');
CREATE TABLE dw_holds (
	node TEXT NOT NULL, 
	cause TEXT NOT NULL, 
	incident INTEGER, 
	table_id TEXT NOT NULL, 
	detail TEXT NOT NULL, 
	PRIMARY KEY (node, cause)
);
INSERT INTO "dw_holds" VALUES('main.opened','INC-2',2,'main.opened','unique id is 20, expected at most 0 (surplus rows)');
INSERT INTO "dw_holds" VALUES('opened_report','INC-2',2,'main.opened','unique id is 20, expected at most 0 (surplus rows)');
INSERT INTO "dw_holds" VALUES('approved_report','INC-3',3,'main.approved','unique id is 20, expected at most 0 (surplus rows)');
INSERT INTO "dw_holds" VALUES('main.approved','INC-3',3,'main.approved','unique id is 20, expected at most 0 (surplus rows)');
INSERT INTO "dw_holds" VALUES('main.claimed','INC-4',4,'main.claimed','unique id is 20, expected at most 0 (surplus rows)');
INSERT INTO "dw_holds" VALUES('claimed_report','INC-4',4,'main.claimed','unique id is 20, expected at most 0 (surplus rows)');
INSERT INTO "dw_holds" VALUES('launched_report','INC-5',5,'main.launched','unique id is 20, expected at most 0 (surplus rows)');
INSERT INTO "dw_holds" VALUES('main.launched','INC-5',5,'main.launched','unique id is 20, expected at most 0 (surplus rows)');
INSERT INTO "dw_holds" VALUES('verifying_report','INC-6',6,'main.verifying','unique id is 20, expected at most 0 (surplus rows)');
INSERT INTO "dw_holds" VALUES('main.verifying','INC-6',6,'main.verifying','unique id is 20, expected at most 0 (surplus rows)');
INSERT INTO "dw_holds" VALUES('main.unchecked','error main.unchecked checks',NULL,'main.unchecked','row_count: The warehouse has no table ""shop"."main"."unchecked"". Did you mean "main.launched"?');
INSERT INTO "dw_holds" VALUES('unchecked_report','error main.unchecked checks',NULL,'main.unchecked','row_count: The warehouse has no table ""shop"."main"."unchecked"". Did you mean "main.launched"?');
CREATE TABLE dw_incident_nodes (
	node TEXT NOT NULL, 
	incident INTEGER NOT NULL, 
	PRIMARY KEY (node, incident)
);
INSERT INTO "dw_incident_nodes" VALUES('main.resolved',1);
INSERT INTO "dw_incident_nodes" VALUES('resolved_report',1);
INSERT INTO "dw_incident_nodes" VALUES('main.opened',2);
INSERT INTO "dw_incident_nodes" VALUES('opened_report',2);
INSERT INTO "dw_incident_nodes" VALUES('approved_report',3);
INSERT INTO "dw_incident_nodes" VALUES('main.approved',3);
INSERT INTO "dw_incident_nodes" VALUES('main.claimed',4);
INSERT INTO "dw_incident_nodes" VALUES('claimed_report',4);
INSERT INTO "dw_incident_nodes" VALUES('launched_report',5);
INSERT INTO "dw_incident_nodes" VALUES('main.launched',5);
INSERT INTO "dw_incident_nodes" VALUES('verifying_report',6);
INSERT INTO "dw_incident_nodes" VALUES('main.verifying',6);
INSERT INTO "dw_incident_nodes" VALUES('main.watched',7);
INSERT INTO "dw_incident_nodes" VALUES('watched_report',7);
INSERT INTO "dw_incident_nodes" VALUES('main.watched',8);
INSERT INTO "dw_incident_nodes" VALUES('watched_report',8);
INSERT INTO "dw_incident_nodes" VALUES('main.watched',9);
INSERT INTO "dw_incident_nodes" VALUES('watched_report',9);
CREATE TABLE dw_incidents (
	number INTEGER NOT NULL, 
	state TEXT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (number)
);
INSERT INTO "dw_incidents" VALUES(1,'resolved','{"number":1,"state":"resolved","policy":{"domain":"sales","autonomy":"L2","approvers":["sales_lead"],"required_approvals":1,"remind_every":null,"expires_after":"P1D","escalate_to":[],"allow_self_approval":false,"allow_self_asserted":true,"automatic":[],"earned_after":3,"propose_keys":true,"services":[],"target":{"orchestrator":"airflow","name":"build_shop"}},"holding":true,"opened_at":"2026-03-05T06:30:00Z","failures":[{"table":"main.resolved","source":"checks","window":null,"first_at":"2026-03-05T06:30:00Z","at":"2026-03-05T06:30:00Z","results":[{"check":"unique","outcome":"fail","value":20.0,"column":"id","name":null,"segment":null,"expected":null,"low":null,"high":0.0,"detail":"surplus rows","exact":null,"definition":"","test":null}],"context":[{"check":"row_count","outcome":"learning","value":1020.0,"column":null,"name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"learning, 3 of 7","exact":null,"definition":"","test":null}],"trails":[],"times_seen":1,"passing":false,"settings":null}],"impact":[{"id":"main.resolved","kind":"table","consumer":false,"owners":[],"parents":[],"held":true,"url":null,"note":null},{"id":"resolved_report","kind":"dashboard","consumer":true,"owners":[],"parents":["main.resolved"],"held":true,"url":null,"note":null}],"plan":{"checks":[{"table":"main.resolved","check":"unique id"}],"tables":["main.resolved"],"select":[],"full_refresh":[],"target":{"orchestrator":"airflow","name":"build_shop"},"steps":[],"warnings":[],"undo":"The rebuild writes only what the code and the sources give. To go back, undo the steps and rebuild.","proposers":[],"basis":""},"request":{"round":1,"asked_at":"2026-03-05T06:30:00Z","expired":false,"rejected":false,"reminders":0},"diagnosis":{"summary":"Cause not found.","origins":[],"findings":[],"ruled_out":["Nothing is known upstream of main.resolved. Set `dbt.manifest`, or list what it reads under `lineage`."],"changes":[],"precedents":[],"queries":0},"other_policies":[],"notes":[],"decisions":[{"kind":"approve","person":{"name":"sales_lead","identity":"self_asserted"},"at":"2026-03-05T06:30:00Z","plan":"e99170c304588e84","round":1,"reason":"Loaded twice, in the café''s feed.","once":null}],"steps_done":[],"rebuilds":[{"incident":"INC-1","attempt":1,"run_id":"dw__INC-1__e99170c304588e84__1","target":{"orchestrator":"airflow","name":"build_shop"},"plan":"e99170c304588e84","tables":["main.resolved"],"select":[],"full_refresh":[],"approvers":["sales_lead"],"at":"2026-03-05T06:30:00Z","windows":[],"claimed_at":"2026-03-05T06:30:00Z","launched":true,"url":null,"finished_at":"2026-03-05T06:30:00Z","succeeded":true,"detail":""}],"verifications":[{"at":"2026-03-05T06:30:00Z","outcome":"pass","results":[{"table":"main.resolved","result":{"check":"unique","outcome":"pass","value":0.0,"column":"id","name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"","exact":null,"definition":"","test":null}}]}],"closed_at":"2026-03-05T06:30:00Z"}');
INSERT INTO "dw_incidents" VALUES(2,'open','{"number":2,"state":"open","policy":{"domain":"sales","autonomy":"L2","approvers":["sales_lead"],"required_approvals":1,"remind_every":null,"expires_after":"P1D","escalate_to":[],"allow_self_approval":false,"allow_self_asserted":true,"automatic":[],"earned_after":3,"propose_keys":true,"services":[],"target":{"orchestrator":"airflow","name":"build_shop"}},"holding":true,"opened_at":"2026-03-05T07:00:00Z","failures":[{"table":"main.opened","source":"checks","window":null,"first_at":"2026-03-05T07:00:00Z","at":"2026-03-05T07:00:00Z","results":[{"check":"unique","outcome":"fail","value":20.0,"column":"id","name":null,"segment":null,"expected":null,"low":null,"high":0.0,"detail":"surplus rows","exact":null,"definition":"","test":null}],"context":[{"check":"row_count","outcome":"learning","value":1020.0,"column":null,"name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"learning, 3 of 7","exact":null,"definition":"","test":null}],"trails":[],"times_seen":1,"passing":false,"settings":null}],"impact":[{"id":"main.opened","kind":"table","consumer":false,"owners":[],"parents":[],"held":true,"url":null,"note":null},{"id":"opened_report","kind":"dashboard","consumer":true,"owners":[],"parents":["main.opened"],"held":true,"url":null,"note":null}],"plan":{"checks":[{"table":"main.opened","check":"unique id"}],"tables":["main.opened"],"select":[],"full_refresh":[],"target":{"orchestrator":"airflow","name":"build_shop"},"steps":[],"warnings":[],"undo":"The rebuild writes only what the code and the sources give. To go back, undo the steps and rebuild.","proposers":[],"basis":""},"request":{"round":1,"asked_at":"2026-03-05T07:00:00Z","expired":false,"rejected":false,"reminders":0},"diagnosis":{"summary":"Cause not found.","origins":[],"findings":[],"ruled_out":["Nothing is known upstream of main.opened. Set `dbt.manifest`, or list what it reads under `lineage`."],"changes":[],"precedents":[],"queries":0},"other_policies":[],"notes":[],"decisions":[],"steps_done":[],"rebuilds":[],"verifications":[],"closed_at":null}');
INSERT INTO "dw_incidents" VALUES(3,'approved','{"number":3,"state":"approved","policy":{"domain":"sales","autonomy":"L2","approvers":["sales_lead"],"required_approvals":1,"remind_every":null,"expires_after":"P1D","escalate_to":[],"allow_self_approval":false,"allow_self_asserted":true,"automatic":[],"earned_after":3,"propose_keys":true,"services":[],"target":{"orchestrator":"airflow","name":"build_shop"}},"holding":true,"opened_at":"2026-03-05T07:30:00Z","failures":[{"table":"main.approved","source":"checks","window":null,"first_at":"2026-03-05T07:30:00Z","at":"2026-03-05T07:30:00Z","results":[{"check":"unique","outcome":"fail","value":20.0,"column":"id","name":null,"segment":null,"expected":null,"low":null,"high":0.0,"detail":"surplus rows","exact":null,"definition":"","test":null}],"context":[{"check":"row_count","outcome":"learning","value":1020.0,"column":null,"name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"learning, 3 of 7","exact":null,"definition":"","test":null}],"trails":[],"times_seen":1,"passing":false,"settings":null}],"impact":[{"id":"main.approved","kind":"table","consumer":false,"owners":[],"parents":[],"held":true,"url":null,"note":null},{"id":"approved_report","kind":"dashboard","consumer":true,"owners":[],"parents":["main.approved"],"held":true,"url":null,"note":null}],"plan":{"checks":[{"table":"main.approved","check":"unique id"}],"tables":["main.approved"],"select":[],"full_refresh":[],"target":{"orchestrator":"airflow","name":"build_shop"},"steps":[],"warnings":[],"undo":"The rebuild writes only what the code and the sources give. To go back, undo the steps and rebuild.","proposers":[],"basis":""},"request":{"round":1,"asked_at":"2026-03-05T07:30:00Z","expired":false,"rejected":false,"reminders":0},"diagnosis":{"summary":"Cause not found.","origins":[],"findings":[],"ruled_out":["Nothing is known upstream of main.approved. Set `dbt.manifest`, or list what it reads under `lineage`."],"changes":[],"precedents":[],"queries":0},"other_policies":[],"notes":[],"decisions":[{"kind":"approve","person":{"name":"sales_lead","identity":"self_asserted"},"at":"2026-03-05T07:30:00Z","plan":"edeeb1b3454959a7","round":1,"reason":"Loaded twice, in the café''s feed.","once":null}],"steps_done":[],"rebuilds":[],"verifications":[],"closed_at":null}');
INSERT INTO "dw_incidents" VALUES(4,'rebuilding','{"number":4,"state":"rebuilding","policy":{"domain":"sales","autonomy":"L2","approvers":["sales_lead"],"required_approvals":1,"remind_every":null,"expires_after":"P1D","escalate_to":[],"allow_self_approval":false,"allow_self_asserted":true,"automatic":[],"earned_after":3,"propose_keys":true,"services":[],"target":{"orchestrator":"airflow","name":"build_shop"}},"holding":true,"opened_at":"2026-03-05T08:00:00Z","failures":[{"table":"main.claimed","source":"checks","window":null,"first_at":"2026-03-05T08:00:00Z","at":"2026-03-05T08:00:00Z","results":[{"check":"unique","outcome":"fail","value":20.0,"column":"id","name":null,"segment":null,"expected":null,"low":null,"high":0.0,"detail":"surplus rows","exact":null,"definition":"","test":null}],"context":[{"check":"row_count","outcome":"learning","value":1020.0,"column":null,"name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"learning, 3 of 7","exact":null,"definition":"","test":null}],"trails":[],"times_seen":1,"passing":false,"settings":null}],"impact":[{"id":"main.claimed","kind":"table","consumer":false,"owners":[],"parents":[],"held":true,"url":null,"note":null},{"id":"claimed_report","kind":"dashboard","consumer":true,"owners":[],"parents":["main.claimed"],"held":true,"url":null,"note":null}],"plan":{"checks":[{"table":"main.claimed","check":"unique id"}],"tables":["main.claimed"],"select":[],"full_refresh":[],"target":{"orchestrator":"airflow","name":"build_shop"},"steps":[],"warnings":[],"undo":"The rebuild writes only what the code and the sources give. To go back, undo the steps and rebuild.","proposers":[],"basis":""},"request":{"round":1,"asked_at":"2026-03-05T08:00:00Z","expired":false,"rejected":false,"reminders":0},"diagnosis":{"summary":"Cause not found.","origins":[],"findings":[],"ruled_out":["Nothing is known upstream of main.claimed. Set `dbt.manifest`, or list what it reads under `lineage`."],"changes":[],"precedents":[],"queries":0},"other_policies":[],"notes":[],"decisions":[{"kind":"approve","person":{"name":"sales_lead","identity":"self_asserted"},"at":"2026-03-05T08:00:00Z","plan":"3f7e8b88df0f88d9","round":1,"reason":"Loaded twice, in the café''s feed.","once":null}],"steps_done":[],"rebuilds":[{"incident":"INC-4","attempt":1,"run_id":"dw__INC-4__3f7e8b88df0f88d9__1","target":{"orchestrator":"airflow","name":"build_shop"},"plan":"3f7e8b88df0f88d9","tables":["main.claimed"],"select":[],"full_refresh":[],"approvers":["sales_lead"],"at":"2026-03-05T08:00:00Z","windows":[],"claimed_at":"2026-03-05T08:00:00Z","launched":false,"url":null,"finished_at":null,"succeeded":null,"detail":""}],"verifications":[],"closed_at":null}');
INSERT INTO "dw_incidents" VALUES(5,'rebuilding','{"number":5,"state":"rebuilding","policy":{"domain":"sales","autonomy":"L2","approvers":["sales_lead"],"required_approvals":1,"remind_every":null,"expires_after":"P1D","escalate_to":[],"allow_self_approval":false,"allow_self_asserted":true,"automatic":[],"earned_after":3,"propose_keys":true,"services":[],"target":{"orchestrator":"airflow","name":"build_shop"}},"holding":true,"opened_at":"2026-03-05T08:30:00Z","failures":[{"table":"main.launched","source":"checks","window":null,"first_at":"2026-03-05T08:30:00Z","at":"2026-03-05T08:30:00Z","results":[{"check":"unique","outcome":"fail","value":20.0,"column":"id","name":null,"segment":null,"expected":null,"low":null,"high":0.0,"detail":"surplus rows","exact":null,"definition":"","test":null}],"context":[{"check":"row_count","outcome":"learning","value":1020.0,"column":null,"name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"learning, 3 of 7","exact":null,"definition":"","test":null}],"trails":[],"times_seen":1,"passing":false,"settings":null}],"impact":[{"id":"main.launched","kind":"table","consumer":false,"owners":[],"parents":[],"held":true,"url":null,"note":null},{"id":"launched_report","kind":"dashboard","consumer":true,"owners":[],"parents":["main.launched"],"held":true,"url":null,"note":null}],"plan":{"checks":[{"table":"main.launched","check":"unique id"}],"tables":["main.launched"],"select":[],"full_refresh":[],"target":{"orchestrator":"airflow","name":"build_shop"},"steps":[],"warnings":[],"undo":"The rebuild writes only what the code and the sources give. To go back, undo the steps and rebuild.","proposers":[],"basis":""},"request":{"round":1,"asked_at":"2026-03-05T08:30:00Z","expired":false,"rejected":false,"reminders":0},"diagnosis":{"summary":"Cause not found.","origins":[],"findings":[],"ruled_out":["Nothing is known upstream of main.launched. Set `dbt.manifest`, or list what it reads under `lineage`."],"changes":[],"precedents":[],"queries":0},"other_policies":[],"notes":[],"decisions":[{"kind":"approve","person":{"name":"sales_lead","identity":"self_asserted"},"at":"2026-03-05T08:30:00Z","plan":"093951b917a32f7c","round":1,"reason":"Loaded twice, in the café''s feed.","once":null}],"steps_done":[],"rebuilds":[{"incident":"INC-5","attempt":1,"run_id":"dw__INC-5__093951b917a32f7c__1","target":{"orchestrator":"airflow","name":"build_shop"},"plan":"093951b917a32f7c","tables":["main.launched"],"select":[],"full_refresh":[],"approvers":["sales_lead"],"at":"2026-03-05T08:30:00Z","windows":[],"claimed_at":"2026-03-05T08:30:00Z","launched":true,"url":null,"finished_at":null,"succeeded":null,"detail":""}],"verifications":[],"closed_at":null}');
INSERT INTO "dw_incidents" VALUES(6,'verifying','{"number":6,"state":"verifying","policy":{"domain":"sales","autonomy":"L2","approvers":["sales_lead"],"required_approvals":1,"remind_every":null,"expires_after":"P1D","escalate_to":[],"allow_self_approval":false,"allow_self_asserted":true,"automatic":[],"earned_after":3,"propose_keys":true,"services":[],"target":{"orchestrator":"airflow","name":"build_shop"}},"holding":true,"opened_at":"2026-03-05T09:00:00Z","failures":[{"table":"main.verifying","source":"checks","window":null,"first_at":"2026-03-05T09:00:00Z","at":"2026-03-05T09:00:00Z","results":[{"check":"unique","outcome":"fail","value":20.0,"column":"id","name":null,"segment":null,"expected":null,"low":null,"high":0.0,"detail":"surplus rows","exact":null,"definition":"","test":null}],"context":[{"check":"row_count","outcome":"learning","value":1020.0,"column":null,"name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"learning, 3 of 7","exact":null,"definition":"","test":null}],"trails":[],"times_seen":1,"passing":false,"settings":null}],"impact":[{"id":"main.verifying","kind":"table","consumer":false,"owners":[],"parents":[],"held":true,"url":null,"note":null},{"id":"verifying_report","kind":"dashboard","consumer":true,"owners":[],"parents":["main.verifying"],"held":true,"url":null,"note":null}],"plan":{"checks":[{"table":"main.verifying","check":"unique id"}],"tables":["main.verifying"],"select":[],"full_refresh":[],"target":{"orchestrator":"airflow","name":"build_shop"},"steps":[],"warnings":[],"undo":"The rebuild writes only what the code and the sources give. To go back, undo the steps and rebuild.","proposers":[],"basis":""},"request":{"round":1,"asked_at":"2026-03-05T09:00:00Z","expired":false,"rejected":false,"reminders":0},"diagnosis":{"summary":"Cause not found.","origins":[],"findings":[],"ruled_out":["Nothing is known upstream of main.verifying. Set `dbt.manifest`, or list what it reads under `lineage`."],"changes":[],"precedents":[],"queries":0},"other_policies":[],"notes":[],"decisions":[{"kind":"approve","person":{"name":"sales_lead","identity":"self_asserted"},"at":"2026-03-05T09:00:00Z","plan":"bb28f942a2393e18","round":1,"reason":"Loaded twice, in the café''s feed.","once":null}],"steps_done":[],"rebuilds":[{"incident":"INC-6","attempt":1,"run_id":"dw__INC-6__bb28f942a2393e18__1","target":{"orchestrator":"airflow","name":"build_shop"},"plan":"bb28f942a2393e18","tables":["main.verifying"],"select":[],"full_refresh":[],"approvers":["sales_lead"],"at":"2026-03-05T09:00:00Z","windows":[],"claimed_at":"2026-03-05T09:00:00Z","launched":true,"url":null,"finished_at":"2026-03-05T09:00:00Z","succeeded":true,"detail":""}],"verifications":[],"closed_at":null}');
INSERT INTO "dw_incidents" VALUES(7,'recovered','{"number":7,"state":"recovered","policy":{"domain":"trial","autonomy":"L1","approvers":[],"required_approvals":1,"remind_every":null,"expires_after":"P1D","escalate_to":[],"allow_self_approval":false,"allow_self_asserted":true,"automatic":[],"earned_after":3,"propose_keys":true,"services":[],"target":null},"holding":false,"opened_at":"2026-03-05T09:30:00Z","failures":[{"table":"main.watched","source":"checks","window":null,"first_at":"2026-03-05T09:30:00Z","at":"2026-03-05T09:30:00Z","results":[{"check":"unique","outcome":"fail","value":20.0,"column":"id","name":null,"segment":null,"expected":null,"low":null,"high":0.0,"detail":"surplus rows","exact":null,"definition":"","test":null}],"context":[{"check":"row_count","outcome":"learning","value":1020.0,"column":null,"name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"learning, 3 of 7","exact":null,"definition":"","test":null}],"trails":[],"times_seen":1,"passing":true,"settings":null}],"impact":[{"id":"main.watched","kind":"table","consumer":false,"owners":[],"parents":[],"held":true,"url":null,"note":null},{"id":"watched_report","kind":"dashboard","consumer":true,"owners":[],"parents":["main.watched"],"held":true,"url":null,"note":null}],"plan":{"checks":[{"table":"main.watched","check":"unique id"}],"tables":["main.watched"],"select":[],"full_refresh":[],"target":null,"steps":[],"warnings":[],"undo":"The rebuild writes only what the code and the sources give. To go back, undo the steps and rebuild.","proposers":[],"basis":""},"request":{"round":1,"asked_at":"2026-03-05T09:30:00Z","expired":false,"rejected":false,"reminders":0},"diagnosis":{"summary":"Cause not found.","origins":[],"findings":[],"ruled_out":["Nothing is known upstream of main.watched. Set `dbt.manifest`, or list what it reads under `lineage`."],"changes":[],"precedents":[],"queries":0},"other_policies":[],"notes":[],"decisions":[],"steps_done":[],"rebuilds":[],"verifications":[],"closed_at":"2026-03-05T10:00:00Z"}');
INSERT INTO "dw_incidents" VALUES(8,'recovered','{"number":8,"state":"recovered","policy":{"domain":"trial","autonomy":"L1","approvers":[],"required_approvals":1,"remind_every":null,"expires_after":"P1D","escalate_to":[],"allow_self_approval":false,"allow_self_asserted":true,"automatic":[],"earned_after":3,"propose_keys":true,"services":[],"target":null},"holding":false,"opened_at":"2026-03-05T10:30:00Z","failures":[{"table":"main.watched","source":"checks","window":null,"first_at":"2026-03-05T10:30:00Z","at":"2026-03-05T10:30:00Z","results":[{"check":"unique","outcome":"fail","value":20.0,"column":"id","name":null,"segment":null,"expected":null,"low":null,"high":0.0,"detail":"surplus rows","exact":null,"definition":"","test":null}],"context":[{"check":"row_count","outcome":"learning","value":1020.0,"column":null,"name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"learning, 5 of 7","exact":null,"definition":"","test":null}],"trails":[],"times_seen":1,"passing":true,"settings":null}],"impact":[{"id":"main.watched","kind":"table","consumer":false,"owners":[],"parents":[],"held":true,"url":null,"note":null},{"id":"watched_report","kind":"dashboard","consumer":true,"owners":[],"parents":["main.watched"],"held":true,"url":null,"note":null}],"plan":{"checks":[{"table":"main.watched","check":"unique id"}],"tables":["main.watched"],"select":[],"full_refresh":[],"target":null,"steps":[],"warnings":[],"undo":"The rebuild writes only what the code and the sources give. To go back, undo the steps and rebuild.","proposers":[],"basis":""},"request":{"round":1,"asked_at":"2026-03-05T10:30:00Z","expired":false,"rejected":false,"reminders":0},"diagnosis":{"summary":"Cause not found.","origins":[],"findings":[],"ruled_out":["Nothing is known upstream of main.watched. Set `dbt.manifest`, or list what it reads under `lineage`."],"changes":[],"precedents":[{"incident":"INC-7","closed_at":"2026-03-05T10:00:00Z","state":"recovered","summary":"Cause not found.","fix":[],"notes":[]}],"queries":0},"other_policies":[],"notes":[],"decisions":[],"steps_done":[],"rebuilds":[],"verifications":[],"closed_at":"2026-03-05T11:00:00Z"}');
INSERT INTO "dw_incidents" VALUES(9,'open','{"number":9,"state":"open","policy":{"domain":"trial","autonomy":"L1","approvers":[],"required_approvals":1,"remind_every":null,"expires_after":"P1D","escalate_to":[],"allow_self_approval":false,"allow_self_asserted":true,"automatic":[],"earned_after":3,"propose_keys":true,"services":[],"target":null},"holding":false,"opened_at":"2026-03-05T11:30:00Z","failures":[{"table":"main.watched","source":"checks","window":null,"first_at":"2026-03-05T11:30:00Z","at":"2026-03-05T11:30:00Z","results":[{"check":"unique","outcome":"fail","value":20.0,"column":"id","name":null,"segment":null,"expected":null,"low":null,"high":0.0,"detail":"surplus rows","exact":null,"definition":"","test":null}],"context":[{"check":"row_count","outcome":"pass","value":1020.0,"column":null,"name":null,"segment":null,"expected":1004.4102807653,"low":853.8779791108269,"high":1159.1981954682847,"detail":"the last 7 runs","exact":null,"definition":"","test":null}],"trails":[],"times_seen":1,"passing":false,"settings":null}],"impact":[{"id":"main.watched","kind":"table","consumer":false,"owners":[],"parents":[],"held":true,"url":null,"note":null},{"id":"watched_report","kind":"dashboard","consumer":true,"owners":[],"parents":["main.watched"],"held":true,"url":null,"note":null}],"plan":{"checks":[{"table":"main.watched","check":"unique id"}],"tables":["main.watched"],"select":[],"full_refresh":[],"target":null,"steps":[],"warnings":[],"undo":"The rebuild writes only what the code and the sources give. To go back, undo the steps and rebuild.","proposers":[],"basis":""},"request":{"round":1,"asked_at":"2026-03-05T11:30:00Z","expired":false,"rejected":false,"reminders":0},"diagnosis":{"summary":"Cause not found.","origins":[],"findings":[],"ruled_out":["Nothing is known upstream of main.watched. Set `dbt.manifest`, or list what it reads under `lineage`."],"changes":[],"precedents":[{"incident":"INC-8","closed_at":"2026-03-05T11:00:00Z","state":"recovered","summary":"Cause not found.","fix":[],"notes":[]},{"incident":"INC-7","closed_at":"2026-03-05T10:00:00Z","state":"recovered","summary":"Cause not found.","fix":[],"notes":[]}],"queries":0},"other_policies":[],"notes":[],"decisions":[],"steps_done":[],"rebuilds":[],"verifications":[],"closed_at":null}');
CREATE TABLE dw_observations (
	table_number INTEGER NOT NULL, 
	at BIGINT NOT NULL, 
	series_number INTEGER NOT NULL, 
	value FLOAT NOT NULL, 
	outcome TEXT NOT NULL, 
	low FLOAT, 
	high FLOAT, 
	PRIMARY KEY (table_number, at, series_number)
)
 WITHOUT ROWID

;
INSERT INTO "dw_observations" VALUES(1,1772431200000000,1,1000.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1772431200000000,2,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1772431200000000,3,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1772517600000000,1,1000.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1772517600000000,2,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1772517600000000,3,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1772604000000000,1,1000.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1772604000000000,2,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1772604000000000,3,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1772692200000000,1,1000.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1772692200000000,2,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1772692200000000,3,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772431200000000,4,1000.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772431200000000,5,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772431200000000,6,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772517600000000,4,1000.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772517600000000,5,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772517600000000,6,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772604000000000,4,1000.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772604000000000,5,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772604000000000,6,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772694000000000,4,1020.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772694000000000,5,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772694000000000,6,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(3,1772431200000000,7,1000.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(3,1772431200000000,8,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(3,1772431200000000,9,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(3,1772517600000000,7,1000.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(3,1772517600000000,8,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(3,1772517600000000,9,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(3,1772604000000000,7,1000.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(3,1772604000000000,8,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(3,1772604000000000,9,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(3,1772695800000000,7,1020.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(3,1772695800000000,8,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(3,1772695800000000,9,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(4,1772431200000000,10,1000.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(4,1772431200000000,11,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(4,1772431200000000,12,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(4,1772517600000000,10,1000.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(4,1772517600000000,11,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(4,1772517600000000,12,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(4,1772604000000000,10,1000.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(4,1772604000000000,11,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(4,1772604000000000,12,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(4,1772697600000000,10,1020.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(4,1772697600000000,11,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(4,1772697600000000,12,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(5,1772431200000000,13,1000.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(5,1772431200000000,14,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(5,1772431200000000,15,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(5,1772517600000000,13,1000.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(5,1772517600000000,14,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(5,1772517600000000,15,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(5,1772604000000000,13,1000.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(5,1772604000000000,14,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(5,1772604000000000,15,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(5,1772699400000000,13,1020.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(5,1772699400000000,14,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(5,1772699400000000,15,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(6,1772431200000000,16,1000.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(6,1772431200000000,17,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(6,1772431200000000,18,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(6,1772517600000000,16,1000.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(6,1772517600000000,17,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(6,1772517600000000,18,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(6,1772604000000000,16,1000.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(6,1772604000000000,17,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(6,1772604000000000,18,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(6,1772701200000000,16,1020.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(6,1772701200000000,17,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(6,1772701200000000,18,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(7,1772431200000000,19,1000.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(7,1772431200000000,20,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(7,1772431200000000,21,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(7,1772517600000000,19,1000.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(7,1772517600000000,20,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(7,1772517600000000,21,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(7,1772604000000000,19,1000.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(7,1772604000000000,20,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(7,1772604000000000,21,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(7,1772703000000000,19,1020.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(7,1772703000000000,20,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(7,1772703000000000,21,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(7,1772704800000000,19,1000.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(7,1772704800000000,20,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(7,1772704800000000,21,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(7,1772706600000000,19,1020.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(7,1772706600000000,20,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(7,1772706600000000,21,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(7,1772708400000000,19,1000.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(7,1772708400000000,20,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(7,1772708400000000,21,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(7,1772710200000000,19,1020.0,'pass',8.53877979110826913679e+02,1.15919819546828466627e+03);
INSERT INTO "dw_observations" VALUES(7,1772710200000000,20,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(7,1772710200000000,21,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(8,1772431200000000,22,1000.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(8,1772431200000000,23,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(8,1772431200000000,24,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(8,1772431200000000,25,10000.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(8,1772517600000000,22,1000.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(8,1772517600000000,23,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(8,1772517600000000,24,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(8,1772517600000000,25,10000.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(8,1772604000000000,22,1000.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(8,1772604000000000,23,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(8,1772604000000000,24,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(8,1772604000000000,25,10000.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(9,1772431200000000,26,1000.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(9,1772431200000000,27,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(9,1772431200000000,28,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(9,1772517600000000,26,1000.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(9,1772517600000000,27,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(9,1772517600000000,28,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(9,1772604000000000,26,1000.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(9,1772604000000000,27,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(9,1772604000000000,28,0.0,'learning',NULL,NULL);
CREATE TABLE dw_outbox (
	number INTEGER NOT NULL, 
	route TEXT NOT NULL, 
	event_seq BIGINT NOT NULL, 
	state TEXT NOT NULL, 
	attempts INTEGER NOT NULL, 
	due_at BIGINT NOT NULL, 
	detail TEXT, 
	PRIMARY KEY (number)
);
INSERT INTO "dw_outbox" VALUES(1,'team',3,'sent',1,1772692320000000,NULL);
INSERT INTO "dw_outbox" VALUES(2,'team',6,'sent',1,1772692320000000,NULL);
INSERT INTO "dw_outbox" VALUES(3,'team',10,'sent',1,1772692320000000,NULL);
INSERT INTO "dw_outbox" VALUES(4,'team',11,'sent',1,1772694120000000,NULL);
INSERT INTO "dw_outbox" VALUES(5,'team',14,'sent',1,1772695920000000,NULL);
INSERT INTO "dw_outbox" VALUES(6,'team',17,'sent',1,1772695920000000,NULL);
INSERT INTO "dw_outbox" VALUES(7,'team',18,'sent',1,1772697720000000,NULL);
INSERT INTO "dw_outbox" VALUES(8,'team',21,'sent',1,1772697720000000,NULL);
INSERT INTO "dw_outbox" VALUES(9,'team',23,'sent',1,1772699520000000,NULL);
INSERT INTO "dw_outbox" VALUES(10,'team',26,'sent',1,1772699520000000,NULL);
INSERT INTO "dw_outbox" VALUES(11,'team',29,'sent',1,1772701320000000,NULL);
INSERT INTO "dw_outbox" VALUES(12,'team',32,'sent',1,1772701320000000,NULL);
INSERT INTO "dw_outbox" VALUES(13,'team',36,'sent',1,1772703120000000,NULL);
INSERT INTO "dw_outbox" VALUES(14,'team',39,'sent',1,1772704920000000,NULL);
INSERT INTO "dw_outbox" VALUES(15,'team',40,'sent',1,1772706720000000,NULL);
INSERT INTO "dw_outbox" VALUES(16,'team',43,'sent',1,1772708520000000,NULL);
INSERT INTO "dw_outbox" VALUES(17,'team',44,'sent',1,1772710320000000,NULL);
INSERT INTO "dw_outbox" VALUES(18,'team',47,'waiting',1,1772710230000000,'the webhook answered 503');
CREATE TABLE dw_runs (
	table_id TEXT NOT NULL, 
	source TEXT NOT NULL, 
	at BIGINT NOT NULL, 
	checked_at BIGINT NOT NULL, 
	outcome TEXT NOT NULL, 
	body TEXT, 
	PRIMARY KEY (table_id, source, at)
);
INSERT INTO "dw_runs" VALUES('main.resolved','checks',1772431200000000,1772431200000000,'learning',NULL);
INSERT INTO "dw_runs" VALUES('main.opened','checks',1772431200000000,1772431200000000,'learning',NULL);
INSERT INTO "dw_runs" VALUES('main.approved','checks',1772431200000000,1772431200000000,'learning',NULL);
INSERT INTO "dw_runs" VALUES('main.claimed','checks',1772431200000000,1772431200000000,'learning',NULL);
INSERT INTO "dw_runs" VALUES('main.launched','checks',1772431200000000,1772431200000000,'learning',NULL);
INSERT INTO "dw_runs" VALUES('main.verifying','checks',1772431200000000,1772431200000000,'learning',NULL);
INSERT INTO "dw_runs" VALUES('main.watched','checks',1772431200000000,1772431200000000,'learning',NULL);
INSERT INTO "dw_runs" VALUES('main.unchecked','checks',1772431200000000,1772431200000000,'learning',NULL);
INSERT INTO "dw_runs" VALUES('main.sound','checks',1772431200000000,1772431200000000,'learning',NULL);
INSERT INTO "dw_runs" VALUES('main.resolved','checks',1772517600000000,1772517600000000,'learning',NULL);
INSERT INTO "dw_runs" VALUES('main.opened','checks',1772517600000000,1772517600000000,'learning',NULL);
INSERT INTO "dw_runs" VALUES('main.approved','checks',1772517600000000,1772517600000000,'learning',NULL);
INSERT INTO "dw_runs" VALUES('main.claimed','checks',1772517600000000,1772517600000000,'learning',NULL);
INSERT INTO "dw_runs" VALUES('main.launched','checks',1772517600000000,1772517600000000,'learning',NULL);
INSERT INTO "dw_runs" VALUES('main.verifying','checks',1772517600000000,1772517600000000,'learning',NULL);
INSERT INTO "dw_runs" VALUES('main.watched','checks',1772517600000000,1772517600000000,'learning',NULL);
INSERT INTO "dw_runs" VALUES('main.unchecked','checks',1772517600000000,1772517600000000,'learning',NULL);
INSERT INTO "dw_runs" VALUES('main.sound','checks',1772517600000000,1772517600000000,'learning',NULL);
INSERT INTO "dw_runs" VALUES('main.resolved','checks',1772604000000000,1772604000000000,'learning',NULL);
INSERT INTO "dw_runs" VALUES('main.opened','checks',1772604000000000,1772604000000000,'learning',NULL);
INSERT INTO "dw_runs" VALUES('main.approved','checks',1772604000000000,1772604000000000,'learning',NULL);
INSERT INTO "dw_runs" VALUES('main.claimed','checks',1772604000000000,1772604000000000,'learning',NULL);
INSERT INTO "dw_runs" VALUES('main.launched','checks',1772604000000000,1772604000000000,'learning',NULL);
INSERT INTO "dw_runs" VALUES('main.verifying','checks',1772604000000000,1772604000000000,'learning',NULL);
INSERT INTO "dw_runs" VALUES('main.watched','checks',1772604000000000,1772604000000000,'learning',NULL);
INSERT INTO "dw_runs" VALUES('main.unchecked','checks',1772604000000000,1772604000000000,'learning',NULL);
INSERT INTO "dw_runs" VALUES('main.sound','checks',1772604000000000,1772604000000000,'learning','{"table":"main.sound","at":"2026-03-04T06:00:00Z","checked_at":"2026-03-04T06:00:00Z","results":[{"check":"row_count","outcome":"learning","value":1000.0,"column":null,"name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"learning, 2 of 7","exact":null,"definition":"","test":null},{"check":"schema","outcome":"pass","value":0.0,"column":null,"name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"","exact":null,"definition":"","test":null},{"check":"unique","outcome":"pass","value":0.0,"column":"id","name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"","exact":null,"definition":"","test":null},{"check":"null_rate","outcome":"learning","value":0.0,"column":"id","name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"learning, 2 of 7","exact":null,"definition":"","test":null},{"check":"null_rate","outcome":"learning","value":0.0,"column":"amount","name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"learning, 2 of 7","exact":null,"definition":"","test":null}],"source":"checks","window":null,"settings":null}');
INSERT INTO "dw_runs" VALUES('main.resolved','checks',1772692200000000,1772692200000000,'learning','{"table":"main.resolved","at":"2026-03-05T06:30:00Z","checked_at":"2026-03-05T06:30:00Z","results":[{"check":"row_count","outcome":"learning","value":1000.0,"column":null,"name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"learning, 3 of 7","exact":null,"definition":"","test":null},{"check":"schema","outcome":"pass","value":0.0,"column":null,"name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"","exact":null,"definition":"","test":null},{"check":"unique","outcome":"pass","value":0.0,"column":"id","name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"","exact":null,"definition":"","test":null},{"check":"null_rate","outcome":"learning","value":0.0,"column":"id","name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"learning, 3 of 7","exact":null,"definition":"","test":null},{"check":"null_rate","outcome":"learning","value":0.0,"column":"amount","name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"learning, 3 of 7","exact":null,"definition":"","test":null}],"source":"checks","window":null,"settings":null}');
INSERT INTO "dw_runs" VALUES('main.opened','checks',1772694000000000,1772694000000000,'fail','{"table":"main.opened","at":"2026-03-05T07:00:00Z","checked_at":"2026-03-05T07:00:00Z","results":[{"check":"row_count","outcome":"learning","value":1020.0,"column":null,"name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"learning, 3 of 7","exact":null,"definition":"","test":null},{"check":"schema","outcome":"pass","value":0.0,"column":null,"name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"","exact":null,"definition":"","test":null},{"check":"unique","outcome":"fail","value":20.0,"column":"id","name":null,"segment":null,"expected":null,"low":null,"high":0.0,"detail":"surplus rows","exact":null,"definition":"","test":null},{"check":"null_rate","outcome":"learning","value":0.0,"column":"id","name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"learning, 3 of 7","exact":null,"definition":"","test":null},{"check":"null_rate","outcome":"learning","value":0.0,"column":"amount","name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"learning, 3 of 7","exact":null,"definition":"","test":null}],"source":"checks","window":null,"settings":null}');
INSERT INTO "dw_runs" VALUES('main.approved','checks',1772695800000000,1772695800000000,'fail','{"table":"main.approved","at":"2026-03-05T07:30:00Z","checked_at":"2026-03-05T07:30:00Z","results":[{"check":"row_count","outcome":"learning","value":1020.0,"column":null,"name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"learning, 3 of 7","exact":null,"definition":"","test":null},{"check":"schema","outcome":"pass","value":0.0,"column":null,"name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"","exact":null,"definition":"","test":null},{"check":"unique","outcome":"fail","value":20.0,"column":"id","name":null,"segment":null,"expected":null,"low":null,"high":0.0,"detail":"surplus rows","exact":null,"definition":"","test":null},{"check":"null_rate","outcome":"learning","value":0.0,"column":"id","name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"learning, 3 of 7","exact":null,"definition":"","test":null},{"check":"null_rate","outcome":"learning","value":0.0,"column":"amount","name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"learning, 3 of 7","exact":null,"definition":"","test":null}],"source":"checks","window":null,"settings":null}');
INSERT INTO "dw_runs" VALUES('main.claimed','checks',1772697600000000,1772697600000000,'fail','{"table":"main.claimed","at":"2026-03-05T08:00:00Z","checked_at":"2026-03-05T08:00:00Z","results":[{"check":"row_count","outcome":"learning","value":1020.0,"column":null,"name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"learning, 3 of 7","exact":null,"definition":"","test":null},{"check":"schema","outcome":"pass","value":0.0,"column":null,"name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"","exact":null,"definition":"","test":null},{"check":"unique","outcome":"fail","value":20.0,"column":"id","name":null,"segment":null,"expected":null,"low":null,"high":0.0,"detail":"surplus rows","exact":null,"definition":"","test":null},{"check":"null_rate","outcome":"learning","value":0.0,"column":"id","name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"learning, 3 of 7","exact":null,"definition":"","test":null},{"check":"null_rate","outcome":"learning","value":0.0,"column":"amount","name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"learning, 3 of 7","exact":null,"definition":"","test":null}],"source":"checks","window":null,"settings":null}');
INSERT INTO "dw_runs" VALUES('main.launched','checks',1772699400000000,1772699400000000,'fail','{"table":"main.launched","at":"2026-03-05T08:30:00Z","checked_at":"2026-03-05T08:30:00Z","results":[{"check":"row_count","outcome":"learning","value":1020.0,"column":null,"name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"learning, 3 of 7","exact":null,"definition":"","test":null},{"check":"schema","outcome":"pass","value":0.0,"column":null,"name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"","exact":null,"definition":"","test":null},{"check":"unique","outcome":"fail","value":20.0,"column":"id","name":null,"segment":null,"expected":null,"low":null,"high":0.0,"detail":"surplus rows","exact":null,"definition":"","test":null},{"check":"null_rate","outcome":"learning","value":0.0,"column":"id","name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"learning, 3 of 7","exact":null,"definition":"","test":null},{"check":"null_rate","outcome":"learning","value":0.0,"column":"amount","name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"learning, 3 of 7","exact":null,"definition":"","test":null}],"source":"checks","window":null,"settings":null}');
INSERT INTO "dw_runs" VALUES('main.verifying','checks',1772701200000000,1772701200000000,'fail','{"table":"main.verifying","at":"2026-03-05T09:00:00Z","checked_at":"2026-03-05T09:00:00Z","results":[{"check":"row_count","outcome":"learning","value":1020.0,"column":null,"name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"learning, 3 of 7","exact":null,"definition":"","test":null},{"check":"schema","outcome":"pass","value":0.0,"column":null,"name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"","exact":null,"definition":"","test":null},{"check":"unique","outcome":"fail","value":20.0,"column":"id","name":null,"segment":null,"expected":null,"low":null,"high":0.0,"detail":"surplus rows","exact":null,"definition":"","test":null},{"check":"null_rate","outcome":"learning","value":0.0,"column":"id","name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"learning, 3 of 7","exact":null,"definition":"","test":null},{"check":"null_rate","outcome":"learning","value":0.0,"column":"amount","name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"learning, 3 of 7","exact":null,"definition":"","test":null}],"source":"checks","window":null,"settings":null}');
INSERT INTO "dw_runs" VALUES('main.watched','checks',1772703000000000,1772703000000000,'fail',NULL);
INSERT INTO "dw_runs" VALUES('main.watched','checks',1772704800000000,1772704800000000,'learning',NULL);
INSERT INTO "dw_runs" VALUES('main.watched','checks',1772706600000000,1772706600000000,'fail',NULL);
INSERT INTO "dw_runs" VALUES('main.watched','checks',1772708400000000,1772708400000000,'learning',NULL);
INSERT INTO "dw_runs" VALUES('main.watched','checks',1772710200000000,1772710200000000,'fail','{"table":"main.watched","at":"2026-03-05T11:30:00Z","checked_at":"2026-03-05T11:30:00Z","results":[{"check":"row_count","outcome":"pass","value":1020.0,"column":null,"name":null,"segment":null,"expected":1004.4102807653,"low":853.8779791108269,"high":1159.1981954682847,"detail":"the last 7 runs","exact":null,"definition":"","test":null},{"check":"schema","outcome":"pass","value":0.0,"column":null,"name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"","exact":null,"definition":"","test":null},{"check":"unique","outcome":"fail","value":20.0,"column":"id","name":null,"segment":null,"expected":null,"low":null,"high":0.0,"detail":"surplus rows","exact":null,"definition":"","test":null},{"check":"null_rate","outcome":"pass","value":0.0,"column":"id","name":null,"segment":null,"expected":0.0,"low":0.0,"high":0.02,"detail":"the last 7 runs","exact":null,"definition":"","test":null},{"check":"null_rate","outcome":"pass","value":0.0,"column":"amount","name":null,"segment":null,"expected":0.0,"low":0.0,"high":0.02,"detail":"the last 7 runs","exact":null,"definition":"","test":null}],"source":"checks","window":null,"settings":null}');
INSERT INTO "dw_runs" VALUES('main.unchecked','checks',1772710200000000,1772710200000000,'error','{"table":"main.unchecked","at":"2026-03-05T11:30:00Z","checked_at":"2026-03-05T11:30:00Z","results":[{"check":"row_count","outcome":"error","value":null,"column":null,"name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"The warehouse has no table \"\"shop\".\"main\".\"unchecked\"\". Did you mean \"main.launched\"?","exact":null,"definition":"","test":null}],"source":"checks","window":null,"settings":null}');
CREATE TABLE dw_series (
	number INTEGER NOT NULL, 
	table_number INTEGER NOT NULL, 
	check_kind TEXT NOT NULL, 
	subject TEXT NOT NULL, 
	segment TEXT, 
	definition TEXT NOT NULL, 
	PRIMARY KEY (number)
);
INSERT INTO "dw_series" VALUES(1,1,'row_count','',NULL,'');
INSERT INTO "dw_series" VALUES(2,1,'null_rate','id',NULL,'');
INSERT INTO "dw_series" VALUES(3,1,'null_rate','amount',NULL,'');
INSERT INTO "dw_series" VALUES(4,2,'row_count','',NULL,'');
INSERT INTO "dw_series" VALUES(5,2,'null_rate','id',NULL,'');
INSERT INTO "dw_series" VALUES(6,2,'null_rate','amount',NULL,'');
INSERT INTO "dw_series" VALUES(7,3,'row_count','',NULL,'');
INSERT INTO "dw_series" VALUES(8,3,'null_rate','id',NULL,'');
INSERT INTO "dw_series" VALUES(9,3,'null_rate','amount',NULL,'');
INSERT INTO "dw_series" VALUES(10,4,'row_count','',NULL,'');
INSERT INTO "dw_series" VALUES(11,4,'null_rate','id',NULL,'');
INSERT INTO "dw_series" VALUES(12,4,'null_rate','amount',NULL,'');
INSERT INTO "dw_series" VALUES(13,5,'row_count','',NULL,'');
INSERT INTO "dw_series" VALUES(14,5,'null_rate','id',NULL,'');
INSERT INTO "dw_series" VALUES(15,5,'null_rate','amount',NULL,'');
INSERT INTO "dw_series" VALUES(16,6,'row_count','',NULL,'');
INSERT INTO "dw_series" VALUES(17,6,'null_rate','id',NULL,'');
INSERT INTO "dw_series" VALUES(18,6,'null_rate','amount',NULL,'');
INSERT INTO "dw_series" VALUES(19,7,'row_count','',NULL,'');
INSERT INTO "dw_series" VALUES(20,7,'null_rate','id',NULL,'');
INSERT INTO "dw_series" VALUES(21,7,'null_rate','amount',NULL,'');
INSERT INTO "dw_series" VALUES(22,8,'row_count','',NULL,'');
INSERT INTO "dw_series" VALUES(23,8,'null_rate','id',NULL,'');
INSERT INTO "dw_series" VALUES(24,8,'null_rate','amount',NULL,'');
INSERT INTO "dw_series" VALUES(25,8,'metric','total',NULL,'90e9ba308c24');
INSERT INTO "dw_series" VALUES(26,9,'row_count','',NULL,'');
INSERT INTO "dw_series" VALUES(27,9,'null_rate','id',NULL,'');
INSERT INTO "dw_series" VALUES(28,9,'null_rate','amount',NULL,'');
CREATE TABLE dw_tables (
	number INTEGER NOT NULL, 
	id TEXT NOT NULL, 
	relation TEXT NOT NULL, 
	learned TEXT, 
	learned_if_accepted TEXT, 
	PRIMARY KEY (number)
);
INSERT INTO "dw_tables" VALUES(1,'main.resolved','"shop"."main"."resolved"','{"schema":[{"name":"id","type":"BIGINT"},{"name":"amount","type":"INTEGER"}],"keys":[],"not_keys":[],"arrivals":[]}','{"schema":[{"name":"id","type":"BIGINT"},{"name":"amount","type":"INTEGER"}],"keys":[],"not_keys":[],"arrivals":[]}');
INSERT INTO "dw_tables" VALUES(2,'main.opened','"shop"."main"."opened"','{"schema":[{"name":"id","type":"BIGINT"},{"name":"amount","type":"INTEGER"}],"keys":[],"not_keys":[],"arrivals":[]}','{"schema":[{"name":"id","type":"BIGINT"},{"name":"amount","type":"INTEGER"}],"keys":[],"not_keys":[],"arrivals":[]}');
INSERT INTO "dw_tables" VALUES(3,'main.approved','"shop"."main"."approved"','{"schema":[{"name":"id","type":"BIGINT"},{"name":"amount","type":"INTEGER"}],"keys":[],"not_keys":[],"arrivals":[]}','{"schema":[{"name":"id","type":"BIGINT"},{"name":"amount","type":"INTEGER"}],"keys":[],"not_keys":[],"arrivals":[]}');
INSERT INTO "dw_tables" VALUES(4,'main.claimed','"shop"."main"."claimed"','{"schema":[{"name":"id","type":"BIGINT"},{"name":"amount","type":"INTEGER"}],"keys":[],"not_keys":[],"arrivals":[]}','{"schema":[{"name":"id","type":"BIGINT"},{"name":"amount","type":"INTEGER"}],"keys":[],"not_keys":[],"arrivals":[]}');
INSERT INTO "dw_tables" VALUES(5,'main.launched','"shop"."main"."launched"','{"schema":[{"name":"id","type":"BIGINT"},{"name":"amount","type":"INTEGER"}],"keys":[],"not_keys":[],"arrivals":[]}','{"schema":[{"name":"id","type":"BIGINT"},{"name":"amount","type":"INTEGER"}],"keys":[],"not_keys":[],"arrivals":[]}');
INSERT INTO "dw_tables" VALUES(6,'main.verifying','"shop"."main"."verifying"','{"schema":[{"name":"id","type":"BIGINT"},{"name":"amount","type":"INTEGER"}],"keys":[],"not_keys":[],"arrivals":[]}','{"schema":[{"name":"id","type":"BIGINT"},{"name":"amount","type":"INTEGER"}],"keys":[],"not_keys":[],"arrivals":[]}');
INSERT INTO "dw_tables" VALUES(7,'main.watched','"shop"."main"."watched"','{"schema":[{"name":"id","type":"BIGINT"},{"name":"amount","type":"INTEGER"}],"keys":[],"not_keys":[],"arrivals":[]}','{"schema":[{"name":"id","type":"BIGINT"},{"name":"amount","type":"INTEGER"}],"keys":[],"not_keys":[],"arrivals":[]}');
INSERT INTO "dw_tables" VALUES(8,'main.unchecked','"shop"."main"."unchecked"','{"schema":[{"name":"id","type":"BIGINT"},{"name":"amount","type":"INTEGER"}],"keys":[],"not_keys":[],"arrivals":[]}','{"schema":[{"name":"id","type":"BIGINT"},{"name":"amount","type":"INTEGER"}],"keys":[],"not_keys":[],"arrivals":[]}');
INSERT INTO "dw_tables" VALUES(9,'main.sound','"shop"."main"."sound"','{"schema":[{"name":"id","type":"BIGINT"},{"name":"amount","type":"INTEGER"}],"keys":[],"not_keys":[],"arrivals":[]}','{"schema":[{"name":"id","type":"BIGINT"},{"name":"amount","type":"INTEGER"}],"keys":[],"not_keys":[],"arrivals":[]}');
CREATE TABLE dw_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT dw_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "dw_version" VALUES('0001');
CREATE UNIQUE INDEX ix_dw_tables_id ON dw_tables (id);
CREATE INDEX ix_dw_series_table_number ON dw_series (table_number);
CREATE INDEX ix_dw_incidents_state ON dw_incidents (state);
CREATE INDEX ix_dw_incident_nodes_incident ON dw_incident_nodes (incident);
CREATE INDEX ix_dw_holds_cause ON dw_holds (cause);
CREATE INDEX ix_dw_events_kind ON dw_events (kind);
CREATE INDEX ix_dw_events_incident ON dw_events (incident);
CREATE INDEX ix_dw_outbox_state ON dw_outbox (state);
COMMIT;
