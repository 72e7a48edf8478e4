-- A synthetic clinic in format 1. Every later release must open it, so never change this file.
BEGIN TRANSACTION;
CREATE TABLE accounts (
	name VARCHAR NOT NULL,
	role VARCHAR NOT NULL,
	password_hash VARCHAR,
	CONSTRAINT pk_accounts PRIMARY KEY (name)
);
INSERT INTO "accounts" VALUES('examiner1','examiner','$argon2id$v=19$m=8,t=1,p=1$1FZ9GjrUjLSSyfZmawlDvA$VOb8Z1m1Wk+/nNP/XnkVJCy9XqpqBwmM4eTRYf00UHs');
INSERT INTO "accounts" VALUES('verifier1','verifier','$argon2id$v=19$m=8,t=1,p=1$1FZ9GjrUjLSSyfZmawlDvA$VOb8Z1m1Wk+/nNP/XnkVJCy9XqpqBwmM4eTRYf00UHs');
INSERT INTO "accounts" VALUES('verifier2','verifier','$argon2id$v=19$m=8,t=1,p=1$1FZ9GjrUjLSSyfZmawlDvA$VOb8Z1m1Wk+/nNP/XnkVJCy9XqpqBwmM4eTRYf00UHs');
INSERT INTO "accounts" VALUES('supervisor1','supervisor','$argon2id$v=19$m=8,t=1,p=1$1FZ9GjrUjLSSyfZmawlDvA$VOb8Z1m1Wk+/nNP/XnkVJCy9XqpqBwmM4eTRYf00UHs');
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('1');
CREATE TABLE attempts (
	id INTEGER NOT NULL,
	name_hash VARCHAR NOT NULL,
	at DATETIME NOT NULL,
	CONSTRAINT pk_attempts PRIMARY KEY (id)
);
CREATE TABLE audit_log (
	id INTEGER NOT NULL,
	at DATETIME NOT NULL,
	actor VARCHAR NOT NULL,
	action VARCHAR NOT NULL,
	subject VARCHAR NOT NULL,
	CONSTRAINT pk_audit_log PRIMARY KEY (id)
);
INSERT INTO "audit_log" VALUES(1,'2027-01-02 08:37:10.824893','(command line)','added examiner','examiner1');
INSERT INTO "audit_log" VALUES(2,'2027-01-02 08:37:10.825669','(command line)','added verifier','verifier1');
INSERT INTO "audit_log" VALUES(3,'2027-01-02 08:37:10.826089','(command line)','added verifier','verifier2');
INSERT INTO "audit_log" VALUES(4,'2027-01-02 08:37:10.826451','(command line)','added supervisor','supervisor1');
INSERT INTO "audit_log" VALUES(5,'2027-01-02 08:37:10.843994','examiner1','signed in','');
INSERT INTO "audit_log" VALUES(6,'2027-01-02 08:37:10.851146','verifier1','signed in','');
INSERT INTO "audit_log" VALUES(7,'2027-01-02 08:37:10.857747','supervisor1','signed in','');
INSERT INTO "audit_log" VALUES(8,'2027-01-02 08:37:10.866709','examiner1','registered','patient 1');
INSERT INTO "audit_log" VALUES(9,'2027-01-02 08:37:10.875058','examiner1','started','exam 1 of patient 1');
INSERT INTO "audit_log" VALUES(10,'2027-01-02 08:37:10.912352','examiner1','took photograph before acid','exam 1 of patient 1');
INSERT INTO "audit_log" VALUES(11,'2027-01-02 08:37:10.921464','examiner1','kept photograph before acid','exam 1 of patient 1');
INSERT INTO "audit_log" VALUES(12,'2027-01-02 08:37:10.927363','examiner1','recorded inspection','exam 1 of patient 1');
INSERT INTO "audit_log" VALUES(13,'2027-01-02 08:37:10.933044','examiner1','started timer','exam 1 of patient 1');
INSERT INTO "audit_log" VALUES(14,'2027-01-02 08:37:10.945126','examiner1','took photograph after acid','exam 1 of patient 1');
INSERT INTO "audit_log" VALUES(15,'2027-01-02 08:37:10.952721','examiner1','kept photograph after acid','exam 1 of patient 1');
INSERT INTO "audit_log" VALUES(16,'2027-01-02 08:37:10.958639','examiner1','recorded reading','exam 1 of patient 1');
INSERT INTO "audit_log" VALUES(17,'2027-01-02 08:37:10.966301','examiner1','finished','exam 1 of patient 1');
INSERT INTO "audit_log" VALUES(18,'2027-01-02 08:37:10.984391','verifier1','verified','exam 1 of patient 1');
INSERT INTO "audit_log" VALUES(19,'2027-01-02 08:37:10.991196','supervisor1','recorded outcome','exam 1 of patient 1');
INSERT INTO "audit_log" VALUES(20,'2027-01-02 08:37:10.996694','examiner1','registered','patient 2');
INSERT INTO "audit_log" VALUES(21,'2027-01-02 08:37:11.001811','examiner1','started','exam 2 of patient 2');
INSERT INTO "audit_log" VALUES(22,'2027-01-02 08:37:11.014513','examiner1','took photograph before acid','exam 2 of patient 2');
INSERT INTO "audit_log" VALUES(23,'2027-01-02 08:37:11.024267','examiner1','corrected crop before acid','exam 2 of patient 2');
INSERT INTO "audit_log" VALUES(24,'2027-01-02 08:37:11.024581','examiner1','kept photograph before acid','exam 2 of patient 2');
INSERT INTO "audit_log" VALUES(25,'2027-01-02 08:37:11.030211','examiner1','recorded inspection','exam 2 of patient 2');
INSERT INTO "audit_log" VALUES(26,'2027-01-02 08:37:11.035926','examiner1','finished','exam 2 of patient 2');
INSERT INTO "audit_log" VALUES(27,'2027-01-02 08:37:11.040400','examiner1','registered','patient 3');
INSERT INTO "audit_log" VALUES(28,'2027-01-02 08:37:11.045231','examiner1','started','exam 3 of patient 3');
INSERT INTO "audit_log" VALUES(29,'2027-01-02 08:37:11.049539','examiner1','signed out','');
INSERT INTO "audit_log" VALUES(30,'2027-01-02 08:37:11.053339','verifier1','signed out','');
INSERT INTO "audit_log" VALUES(31,'2027-01-02 08:37:11.056873','supervisor1','signed out','');
CREATE TABLE exams (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	case_code CHAR(32) NOT NULL,
	patient_id INTEGER NOT NULL,
	examiner VARCHAR NOT NULL,
	started_at DATETIME NOT NULL,
	history JSON NOT NULL,
	step VARCHAR NOT NULL,
	cancer_suspected BOOLEAN,
	junction_visible BOOLEAN,
	acid_at DATETIME,
	shots INTEGER NOT NULL,
	retakes INTEGER NOT NULL,
	reading VARCHAR,
	action VARCHAR,
	note VARCHAR NOT NULL,
	finished_at DATETIME,
	CONSTRAINT fk_exams_examiner FOREIGN KEY(examiner) REFERENCES accounts (name),
	CONSTRAINT fk_exams_patient_id FOREIGN KEY(patient_id) REFERENCES patients (id),
	CONSTRAINT uq_exams_case_code UNIQUE (case_code)
);
INSERT INTO "exams" VALUES(1,'d66fae3d3a60470ca9b9e3616be9ead4',1,'examiner1','2027-01-02 08:37:10.874548','{"age": 41, "hiv": "negative", "hpv": "unknown", "pregnant": "no", "symptoms": [], "earlier_treatment": "none"}','done',0,1,'2027-01-02 08:37:10.932242',2,0,'positive','ablation','','2027-01-02 08:37:10.965414');
INSERT INTO "exams" VALUES(2,'8339e60d009d4239a399a88970a1763c',2,'examiner1','2027-01-02 08:37:11.001478','{"age": 41, "hiv": "negative", "hpv": "unknown", "pregnant": "no", "symptoms": ["discharge"], "earlier_treatment": "none"}','done',1,0,NULL,1,0,'suspicious','urgent_referral','','2027-01-02 08:37:11.035399');
INSERT INTO "exams" VALUES(3,'01e282ddafb84c0ea071d4823ce59374',3,'examiner1','2027-01-02 08:37:11.044879','{"age": 41, "hiv": "negative", "hpv": "unknown", "pregnant": "no", "symptoms": [], "earlier_treatment": "none"}','before',NULL,NULL,NULL,0,0,NULL,NULL,'',NULL);
CREATE TABLE outcomes (
	id INTEGER NOT NULL,
	exam_id INTEGER NOT NULL,
	supervisor VARCHAR NOT NULL,
	at DATETIME NOT NULL,
	outcome VARCHAR NOT NULL,
	note VARCHAR NOT NULL,
	settles VARCHAR NOT NULL,
	CONSTRAINT pk_outcomes PRIMARY KEY (id),
	CONSTRAINT fk_outcomes_exam_id FOREIGN KEY(exam_id) REFERENCES exams (id),
	CONSTRAINT fk_outcomes_supervisor FOREIGN KEY(supervisor) REFERENCES accounts (name)
);
INSERT INTO "outcomes" VALUES(1,1,'supervisor1','2027-01-02 08:37:10.990721','treated','Note A','positive');
CREATE TABLE patients (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	"key" CHAR(32) NOT NULL,
	name VARCHAR NOT NULL,
	contact VARCHAR NOT NULL,
	birth_year INTEGER NOT NULL,
	history JSON NOT NULL,
	consented_at DATETIME NOT NULL,
	research_consent BOOLEAN NOT NULL
);
INSERT INTO "patients" VALUES(1,'f740ac63eada4990af9bfcfb8d8668cc','Patient A','Address A',1986,'{"hiv": "negative", "hpv": "unknown", "pregnant": "no", "symptoms": [], "earlier_treatment": "none"}','2027-01-02 08:37:10.866280',1);
INSERT INTO "patients" VALUES(2,'93676300d6b24bfab68922db46558ad3','Patient B','Address B',1986,'{"hiv": "negative", "hpv": "unknown", "pregnant": "no", "symptoms": ["discharge"], "earlier_treatment": "none"}','2027-01-02 08:37:10.996385',0);
INSERT INTO "patients" VALUES(3,'797c0335946549568d5de7d26668e734','Patient C','Address C',1986,'{"hiv": "negative", "hpv": "unknown", "pregnant": "no", "symptoms": [], "earlier_treatment": "none"}','2027-01-02 08:37:11.040063',1);
CREATE TABLE photographs (
	file VARCHAR NOT NULL,
	exam_id INTEGER NOT NULL,
	stage VARCHAR NOT NULL,
	corrected_box JSON,
	needs_retake BOOLEAN NOT NULL,
	model_reading VARCHAR,
	model_result VARCHAR,
	model_hash VARCHAR NOT NULL,
	report JSON NOT NULL,
	CONSTRAINT pk_photographs PRIMARY KEY (file),
	CONSTRAINT fk_photographs_exam_id FOREIGN KEY(exam_id) REFERENCES exams (id),
	CONSTRAINT uq_photographs_exam_id UNIQUE (exam_id, stage)
);
INSERT INTO "photographs" VALUES('65591ce309e1f2c19131327750fc7666.jpg',1,'before',NULL,0,NULL,NULL,'scripted','{"file": null, "status": "ok", "next_step": "Nothing abnormal seen, but acetic acid was not confirmed. Apply 3-5% acetic acid, wait one minute and photograph again, or say so if that was done. A growth, an ulcer or bleeding on touch needs referral, whatever this tool says.", "reasons": [{"code": "acid_not_confirmed", "message": "Acetic acid was not confirmed. Apply 3-5% acetic acid, wait one minute and photograph again, or say so if that was done."}], "acetic": false, "cervix": {"box": [0.2, 0.15, 0.8, 0.85], "confidence": 0.95}, "quality": {"blur_probability": 0.05, "glare_fraction": 0.0, "brightness": 0.8798, "stage": "unstained", "stage_probability": 0.98}, "device": {"cluster": 0, "name": "Colposcope", "familiar": true, "via_validated": true, "distance": 0.7}, "cervix_type": {"label": 1, "probabilities": [0.7, 0.2, 0.1]}, "via": {"score": 0.1, "reading": "negative", "result": "indeterminate", "negative_below": 0.3, "positive_from": 0.6, "findings": {"acetowhite": "thin", "margin": "sharp", "junction_visible": true, "covers_over_75": null, "cervix_covered": null, "clock_hours": null}, "notes": [], "ablation_checklist": null}, "regions": {"lesion": [], "scj": [], "cervix": [], "os": null}, "shots": null, "models": {"blur-detector": "scripted", "encoder": "scripted", "device-clusters": "scripted", "cervix-type": "scripted", "via": "scripted", "segmenter": "scripted"}, "version": "0.1.0", "notice": "This is a research tool, not a medical device, and not a way to check your own health. Abnormal bleeding or discharge needs a clinician."}');
INSERT INTO "photographs" VALUES('2ce76db967329ceb0b95230b14558824.jpg',1,'after',NULL,0,'positive','positive','scripted','{"file": null, "status": "ok", "next_step": "Reads as VIA-positive. Confirm by your own examination, then assess for treatment or refer, as your programme directs. A growth, an ulcer or bleeding on touch needs referral, whatever this tool says.", "reasons": [], "acetic": true, "cervix": {"box": [0.2, 0.15, 0.8, 0.85], "confidence": 0.95}, "quality": {"blur_probability": 0.05, "glare_fraction": 0.0, "brightness": 0.8796, "stage": "unstained", "stage_probability": 0.98}, "device": {"cluster": 0, "name": "Colposcope", "familiar": true, "via_validated": true, "distance": 0.7}, "cervix_type": {"label": 1, "probabilities": [0.7, 0.2, 0.1]}, "via": {"score": 0.9, "reading": "positive", "result": "positive", "negative_below": 0.3, "positive_from": 0.6, "findings": {"acetowhite": "thin", "margin": "sharp", "junction_visible": true, "covers_over_75": null, "cervix_covered": null, "clock_hours": null}, "notes": [{"code": "abnormal_without_outline", "message": "The reading is abnormal, but no lesion could be outlined. Examine the whole cervix."}], "ablation_checklist": ["Nothing suggests cancer", "The whole transformation zone and the whole lesion are visible", "The lesion covers less than 75% of the ectocervix", "The lesion does not extend into the canal", "No glandular disease is suspected", "She is not pregnant", "The probe reaches the whole lesion"]}, "regions": {"lesion": [], "scj": [], "cervix": [], "os": null}, "shots": null, "models": {"blur-detector": "scripted", "encoder": "scripted", "device-clusters": "scripted", "cervix-type": "scripted", "via": "scripted", "segmenter": "scripted"}, "version": "0.1.0", "notice": "This is a research tool, not a medical device, and not a way to check your own health. Abnormal bleeding or discharge needs a clinician."}');
INSERT INTO "photographs" VALUES('8eed13856147ae8d9a3192ad445147de.jpg',2,'before','[0.25, 0.2, 0.75, 0.8]',0,NULL,NULL,'scripted','{"file": null, "status": "ok", "next_step": "Nothing abnormal seen, but acetic acid was not confirmed. Apply 3-5% acetic acid, wait one minute and photograph again, or say so if that was done. A growth, an ulcer or bleeding on touch needs referral, whatever this tool says.", "reasons": [{"code": "acid_not_confirmed", "message": "Acetic acid was not confirmed. Apply 3-5% acetic acid, wait one minute and photograph again, or say so if that was done."}], "acetic": false, "cervix": {"box": [0.25, 0.2, 0.75, 0.8], "confidence": 0.95}, "quality": {"blur_probability": 0.05, "glare_fraction": 0.0, "brightness": 0.8772, "stage": "unstained", "stage_probability": 0.98}, "device": {"cluster": 0, "name": "Colposcope", "familiar": true, "via_validated": true, "distance": 0.7}, "cervix_type": {"label": 1, "probabilities": [0.7, 0.2, 0.1]}, "via": {"score": 0.1, "reading": "negative", "result": "indeterminate", "negative_below": 0.3, "positive_from": 0.6, "findings": {"acetowhite": "thin", "margin": "sharp", "junction_visible": true, "covers_over_75": null, "cervix_covered": null, "clock_hours": null}, "notes": [], "ablation_checklist": null}, "regions": {"lesion": [], "scj": [], "cervix": [], "os": null}, "shots": null, "models": {"blur-detector": "scripted", "encoder": "scripted", "device-clusters": "scripted", "cervix-type": "scripted", "via": "scripted", "segmenter": "scripted"}, "version": "0.1.0", "notice": "This is a research tool, not a medical device, and not a way to check your own health. Abnormal bleeding or discharge needs a clinician."}');
CREATE TABLE sign_ins (
	token_hash VARCHAR NOT NULL,
	account_name VARCHAR NOT NULL,
	started_at DATETIME NOT NULL,
	seen_at DATETIME NOT NULL,
	CONSTRAINT pk_sign_ins PRIMARY KEY (token_hash),
	CONSTRAINT fk_sign_ins_account_name FOREIGN KEY(account_name) REFERENCES accounts (name)
);
CREATE TABLE verifications (
	exam_id INTEGER NOT NULL,
	verifier VARCHAR NOT NULL,
	at DATETIME NOT NULL,
	cancer VARCHAR NOT NULL,
	junction VARCHAR NOT NULL,
	via VARCHAR NOT NULL,
	CONSTRAINT pk_verifications PRIMARY KEY (exam_id),
	CONSTRAINT fk_verifications_exam_id FOREIGN KEY(exam_id) REFERENCES exams (id),
	CONSTRAINT fk_verifications_verifier FOREIGN KEY(verifier) REFERENCES accounts (name)
);
INSERT INTO "verifications" VALUES(1,'verifier1','2027-01-02 08:37:10.983983','no','yes','positive');
CREATE INDEX ix_exams_patient_id ON exams (patient_id);
CREATE INDEX ix_outcomes_exam_id ON outcomes (exam_id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('patients',3);
INSERT INTO "sqlite_sequence" VALUES('exams',3);
COMMIT;
